#include "report/precision.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/units.h"

/* A leak that is expected to get three samples gets at least one in 95% of runs. */
#define SAMPLES_TO_DETECT 3
#define SLOW_LEAK 1024 /* bytes a second */

char *precision_describe_rates(const struct sampling_info *sampling)
{
    struct units_text lowest = units_size((double)sampling->rates.lowest),
                      highest = units_size((double)sampling->rates.highest);
    char *drawn =
        sampling_saw_every_call(sampling)
            ? xstring(sampling->has_losses ? "some were lost" : "every call was recorded")
        : sampling->rates.lowest == sampling->rates.highest
            ? xformat("about one for each %s", highest.text)
            : xformat("the rate followed the load, between %s and %s", lowest.text, highest.text);
    if (!sampling->thinned_to)
        return drawn;
    char *thinned = xformat("%s; live ones were thinned to one for each %s", drawn,
                            units_size((double)sampling->thinned_to).text);
    free(drawn);
    return thinned;
}

char *precision_describe_blind_spot(const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    const struct sampling_info *sampling = &profile->sampling;
    uint64_t coarsest = sampling_coarsest_rate(sampling, &SAMPLE_TYPES[INUSE_SPACE]);
    if (coarsest == 1 || !run->has_frees || !run->has_sizes)
        return NULL;
    struct units_text any = units_size(SAMPLES_TO_DETECT * (double)coarsest);
    /* Half of a steady leak is allocated while the rate is at or below its median. */
    uint64_t median = max_u64(rate_history_median(&sampling->rates), sampling->thinned_to);
    if (median == 1)
        return xformat("In a burst of calls, this run could have missed a leak of under %s. A "
                       "steady one would have shown.",
                       any.text);
    double steady = SAMPLES_TO_DETECT * (double)min_u64(2 * median, coarsest);
    return xformat(
        "This run could have missed a leak of under %s, or a steady one of under %s/s. To see one "
        "of %s/s, run for %s, or give a lower --rate.",
        any.text, units_size(steady * SECOND / (double)max_u64(run->duration, MILLISECOND)).text,
        units_size(SLOW_LEAK).text,
        units_duration((uint64_t)fmin(ceil(steady / SLOW_LEAK), UINT32_MAX) * SECOND).text);
}
