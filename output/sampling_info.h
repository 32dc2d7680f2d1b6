/* How a process, or several, were sampled. The bounds of a profile's figures follow from this. */
#pragma once

#include "output/estimate.h"
#include "output/sample_types.h"

/* One sample stands for at most this many bytes, unless its block is larger, and this many calls.
 * With 1 for either, every call is sampled. */
struct sampling_rate {
    uint64_t bytes, calls;
};

/* Raises `coarsest` to `rate`. All zeros is finer than any rate. */
static inline void sampling_rate_include(struct sampling_rate *coarsest, struct sampling_rate rate)
{
    uint64_t calls = min_u64(rate.calls, rate.bytes);
    coarsest->bytes = max_u64(coarsest->bytes, calls > 1 ? rate.bytes : calls);
    coarsest->calls = max_u64(coarsest->calls, calls);
}

/* Estimates of some blocks' number and size. */
struct block_sums {
    struct estimate objects, space;
};

static inline void block_sums_add(struct block_sums *sums, struct block_sums part)
{
    estimate_add(&sums->objects, part.objects);
    estimate_add(&sums->space, part.space);
}

struct sampling_info {
    uint64_t lowest_rate; /* in bytes; 0 if no call could have been sampled yet */
    /* By the kind of figure that it affects. Thinning does not affect cumulative ones, and what
     * came before an exec does not affect live ones. */
    struct sampling_rate coarsest[SAMPLE_KIND_COUNT];
    uint64_t thinned_to;    /* the highest rate to which live samples were thinned, or 0 */
    bool is_by_size_alone;  /* there was no call rate, as with a fixed rate */
    uint64_t smallest_size; /* of a sampled call, counting an empty one as 1; or 0 */
    uint64_t samples, live_samples;

    bool has_losses;              /* some calls or blocks are under [lost] */
    struct block_sums unrecorded; /* they count as allocated, but never as live */
    struct block_sums untracked;  /* they count as in use, freed or not, but not in the peak */
    bool has_unseen_calls;        /* some calls may be missing, and there is no telling how many */
    bool has_too_many_stacks;     /* some cumulative figures are under [too many stacks] */
    /* By kind: the figures may count blocks that were freed, and there is no telling how many. */
    bool has_unseen_frees[SAMPLE_KIND_COUNT];
    bool is_too_young; /* its last program ran for less than --older-than */
    bool lacks_errors; /* all this is inferred from a file that did not keep it */

    struct block_sums live; /* of every age, whatever --older-than says */
    struct peak peak;       /* of several processes, the sum of their peaks */

    /* By kind: the kernel's figures show that the bytes were no more than this; or 0. */
    double ceiling[SAMPLE_KIND_COUNT];
};

/* Adds the figures of one process to those of several, which have no ceiling. */
void sampling_info_add(struct sampling_info *all, const struct sampling_info *one);

/* The highest rate in bytes that affects figures of this kind; at least 1. */
uint64_t sampling_coarsest_rate(const struct sampling_info *sampling, enum sample_kind kind);

/* Whether the rate chose every call that reached a hook. */
bool sampling_chose_every_call(const struct sampling_info *sampling);

/* How many estimates share the risk of a lower bound: a peak is the higher of two. */
size_t sampling_estimates_in(const struct sample_type *type);

/* What one more sample is taken to weigh at most, for estimate_high(). */
double sampling_heaviest(const struct sampling_info *sampling, const struct sample_type *type);

/* The bounds of a total that is tested along with others: see amount_among(). */
struct amount sampling_bound_among(const struct sample_type *type, struct amount total,
                                   size_t figures);

/* The bounds of a sum of some samples, such as those of one call site. */
struct amount sampling_bound_part(const struct sampling_info *sampling,
                                  const struct sample_type *type, struct estimate sum);

/* The bounds of the sum of all samples, with room for what was lost. For a peak, `sum` is not used:
 * the bounds are those of `sampling->peak`. */
struct amount sampling_bound_total(const struct sampling_info *sampling,
                                   const struct sample_type *type, struct estimate sum);
