#include "session/rate_choice.h"

#include "report/comparison/growth_verdict.h"

/* A figure at its limit is to have this many samples, which bound it to within about 7%. */
#define SAMPLES_AT_LIMIT 1000

/* Where that costs too much, it is to have this many, with which twice the limit still fails. */
#define FEWEST_SAMPLES_AT_LIMIT 100

static void tighten(struct sampling_rate *cap, struct budget budget, uint64_t samples)
{
    uint64_t *rate =
        sample_type_is_in_bytes(&SAMPLE_TYPES[budget.type]) ? &cap->bytes : &cap->calls;
    *rate = min_u64(*rate, max_u64(budget.limit / samples, 1));
    if (budget.growth.is_set)
        *rate = min_u64(*rate, growth_verdict_rate(budget.growth.before, (double)budget.limit,
                                                   samples == FEWEST_SAMPLES_AT_LIMIT));
}

/* A process that was there before us comes first, and its budgets second. */
struct rate_policy rate_choose_policy(const struct options *options)
{
    struct rate_policy policy = {
        options->rate, NO_RATE_CAP, !options->launches, NO_RATE_CAP, NO_RATE_CAP, NO_RATE_CAP,
        /* A leaked block has a stack only if it was sampled. */
        .rations_bursts = options->rate == RATE_AUTO && !options->checks_leaks};
    VEC_EACH (budget, &options->budgets.all) {
        if (sample_type_is_of_leaks(budget->type)) /* its total comes from no samples */
            continue;
        tighten(&policy.cap, *budget, SAMPLES_AT_LIMIT);
        tighten(&policy.relaxed_cap, *budget, FEWEST_SAMPLES_AT_LIMIT);
        /* Thinning leaves thousands of samples of what is live at that time. So it keeps a peak
         * precise enough, but not what is left once most of that has been freed. */
        if (options->launches && SAMPLE_TYPES[budget->type].kind == SAMPLE_LIVE) {
            tighten(&policy.thinning_cap, *budget, SAMPLES_AT_LIMIT);
            tighten(&policy.relaxed_thinning_cap, *budget, FEWEST_SAMPLES_AT_LIMIT);
        }
    }
    return policy;
}
