/* Picks the ended processes that stay apart from the merged ones: those whose incident is a failure
 * in itself, and the largest so far. */
#pragma once

#include "output/profile.h"
#include "report/recording.h"

/* As many as the summary names under "What failed". */
#define LARGEST_KEPT 20

enum {
    RANKING_BY_WHOLE_PEAK = SAMPLE_TYPE_COUNT, /* the earlier ones are by a type, as it is judged */
    RANKING_BY_RSS_GROWTH,
    RANKING_COUNT,
};

/* All zeros is none. */
struct largest_processes {
    struct ranked_process {
        double figure; /* 0 in a free place */
        const struct process_handle *handle;
    } rankings[RANKING_COUNT][LARGEST_KEPT];
};

/* A crash, a timeout, an OOM kill or a deadlock. */
bool notable_has_failed(const struct profile_process *process);

/* Gives the process the place of a smaller one, in each ranking that has one. */
void notable_rank(struct largest_processes *largest, const struct profile *profile,
                  const struct profile_process *process, const struct process_handle *handle);

bool notable_is_ranked(const struct largest_processes *largest,
                       const struct process_handle *handle);
