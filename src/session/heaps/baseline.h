/* What a process had when we attached, or when it was forked: its pages, and the layout of its
 * heap. Workers read them, and any thread may use what it has finished. */
#pragma once

#include "base/worker.h"
#include "growth/evidence.h"

/* All zeros is an unknown one. */
struct baseline {
    bool is_empty; /* the program had yet to run */
    bool is_late;  /* the process ran with its hooks before its pages were read */
    struct baseline_job *pages, *walk;
    range_list mapped; /* when the hooks were placed, which is a little later */
};

/* There are two, so that no slow walk delays a reading of pages. All zeros is none yet. */
struct baseline_readers {
    struct worker *pages, *walks;
};

/* Cuts their work short. */
void baseline_readers_stop(struct baseline_readers *readers);

struct baseline_request {
    pid_t pid;
    bool walks;
    const char *allocator; /* as for account_read() */
    bool waits;            /* for a moment, in which the reading of most processes ends */
};

void baseline_read(struct baseline *baseline, struct baseline_readers *readers,
                   struct baseline_request request);

/* The hooks have been placed, when these were the mappings. Only the first call counts. */
void baseline_on_armed(struct baseline *baseline, const struct maps *maps);

struct baseline baseline_share(const struct baseline *baseline);

/* It becomes an unknown one. */
void baseline_release(struct baseline *baseline);

/* As much as has been read so far. It lasts as long as the baseline. */
struct memory_state baseline_state(const struct baseline *baseline);
