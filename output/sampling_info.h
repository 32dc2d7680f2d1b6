/* How a process, or several, were sampled. The errors of a profile's figures follow from this. */
#pragma once

#include "output/estimate.h"
#include "output/sample_types.h"

/* The sampling rates that were in force at some time. All zeros is an empty history. */
struct rate_history {
    uint64_t lowest, highest;
    uint64_t time_at[64]; /* in nanoseconds, by the power of two that the rate rounds down to */
};

void rate_history_add(struct rate_history *history, uint64_t rate, uint64_t time);

/* The rate was no higher than this for half of the time. */
uint64_t rate_history_median(const struct rate_history *history);

struct sampling_info {
    struct rate_history rates;
    uint64_t samples, live_samples;
    uint64_t thinned_to;   /* the highest rate to which live samples were thinned, or 0 */
    bool has_losses;       /* some calls or blocks are under [lost] */
    bool has_unseen_calls; /* some calls may be missing, and there is no telling how many */
    struct estimate live_blocks, live_bytes; /* of every age, whatever --older-than says */
};

/* Adds the figures of one process to those of several. */
void sampling_info_add(struct sampling_info *all, const struct sampling_info *one);

/* Whether every call was sampled, so that the cumulative types have no sampling error. */
bool sampling_saw_every_call(const struct sampling_info *sampling);

/* The highest rate that affects figures of this type, thinning included; at least 1. */
uint64_t sampling_coarsest_rate(const struct sampling_info *sampling,
                                const struct sample_type *type);

/* Gives a sum of samples the error that reports show. A variance estimated from samples misses the
 * stacks that got none, so this adds the variance of one more sample at the coarsest rate. */
struct estimate sampling_widen_error(const struct sampling_info *sampling,
                                     const struct sample_type *type, struct estimate sum);
