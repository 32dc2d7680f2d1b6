#include "output/summary/precision.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "output/describe.h"

/* A leak that is expected to get three samples gets at least one in 95% of runs. */
#define SAMPLES_TO_DETECT 3
#define SLOW_LEAK 1024 /* bytes a second */

static char *describe_draws(const struct sampling_info *sampling)
{
    uint64_t highest = sampling_coarsest_rate(sampling, SAMPLE_CUMULATIVE);
    if (highest == 1)
        return xstring(sampling->has_unseen_calls ? "some calls may not have been seen"
                       : sampling->has_losses     ? "some were lost"
                                                  : "every call was recorded");
    if (sampling->lowest_rate == highest)
        return xformat("about one for each %s", units_size((double)highest).text);
    return xformat("the rate followed the load, between %s and %s",
                   units_size((double)sampling->lowest_rate).text,
                   units_size((double)highest).text);
}

char *precision_describe_rates(const struct sampling_info *sampling)
{
    char *drawn = describe_draws(sampling);
    if (sampling->thinned_to <= sampling_coarsest_rate(sampling, SAMPLE_CUMULATIVE))
        return drawn;
    char *thinned = xformat("%s; live ones were thinned to one for each %s", drawn,
                            units_size((double)sampling->thinned_to).text);
    free(drawn);
    return thinned;
}

/* The size of a leak in one process that would most likely have got a sample, or that the process
 * had no room for; 0 if every call was sampled. */
static double smallest_visible_leak(const struct sampling_info *sampling)
{
    double rate = (double)sampling_coarsest_rate(sampling, SAMPLE_LIVE);
    double ceiling = sampling->ceiling[SAMPLE_LIVE], room = ceiling - sampling->live.space.seen;
    return rate == 1 ? 0 : fmin(SAMPLES_TO_DETECT * rate, room > 0 ? room : INFINITY);
}

/* Only a rate that never changes says what a longer run would see. */
static char *describe_remedy(const struct run_info *run, double leak)
{
    if (!run->fixed_rate)
        return xstring(
            ", made while it was busiest. To see a smaller one, give a --rate of under a "
            "third of its size.");
    double seconds = ceil(SAMPLES_TO_DETECT * (double)run->fixed_rate / SLOW_LEAK);
    return xformat(", or a steady one of under %s/s. To see one of %s/s, run for %s, or give a "
                   "lower --rate.",
                   units_size(leak * SECOND / (double)max_u64(run->duration, MILLISECOND)).text,
                   units_size(SLOW_LEAK).text,
                   units_duration((uint64_t)fmin(seconds, UINT32_MAX) * SECOND).text);
}

/* A check for leaks reads every block, sampled or not. */
static bool has_checked_every_block(const struct profile *profile)
{
    VEC_EACH (process, &profile->processes) {
        const struct heap_findings *findings = process->info.findings;
        if (!findings || findings->leaks.verdict <= LEAKS_UNDECIDED ||
            process->info.memory.is_partial)
            return false;
    }
    return true;
}

char *precision_describe_blind_spot(const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    if (!run->has_frees || !run->has_sizes || has_checked_every_block(profile))
        return NULL;
    const struct profile_process *blindest = profile->processes.items;
    VEC_EACH (process, &profile->processes) {
        if (process->sampling.has_unseen_calls) /* a merged group comes after its example */
            return xformat("This run could have missed a leak of any size in %d (%s), which may "
                           "have made calls that were not seen.",
                           process->info.pid, process->info.name);
        if (smallest_visible_leak(&process->sampling) > smallest_visible_leak(&blindest->sampling))
            blindest = process;
    }
    double leak =
        smallest_visible_leak(&blindest->sampling) + profile->sampling.unrecorded.space.value;
    if (leak == 0)
        return NULL;
    if (profile->sampling.unrecorded.space.value > 0)
        return xformat("This run could have missed a leak of up to %s, as samples were lost.",
                       units_size(leak).text);
    char *remedy = describe_remedy(run, leak);
    char *whose = describe_process(profile, (int)(blindest - profile->processes.items));
    char *text = xformat("This run could have missed a leak of under %s in %s%s",
                         units_size(leak).text, whose, remedy);
    free(whose);
    free(remedy);
    return text;
}
