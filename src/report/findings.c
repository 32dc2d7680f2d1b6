#include "report/findings.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/units.h"

/* With three samples to be expected, there is at least one in 95% of runs. */
#define SURE_SAMPLES 3
#define SLOW_LEAK 1024 /* bytes a second */

/* Less growth than this is the noise of any process. */
#define NOTABLE_GROWTH (2 << 20)

#define BLOCK_OVERHEAD 32

bool findings_saw_every_call(const struct run *run)
{
    return run->rates.highest <= 1;
}

static uint64_t coarsest_rate(const struct rates *rates, const struct snapshot *snapshot,
                              enum measure measure)
{
    return max_u64(max_u64(rates->highest, 1),
                   measure_needs_frees(measure) ? snapshot->thinned_to : 0);
}

double findings_margin(const struct rates *rates, const struct snapshot *snapshot,
                       enum measure measure, struct estimate estimate)
{
    double rate = (double)coarsest_rate(rates, snapshot, measure);
    estimate.variance += rate * (rate - 1);
    return rate > 1 ? estimate_margin(estimate) : 0;
}

char *findings_rates(const struct run *run)
{
    const struct snapshot *snapshot = run->snapshot;
    struct units_text lowest = units_size((double)run->rates.lowest),
                      highest = units_size((double)run->rates.highest);
    char *drawn =
        findings_saw_every_call(run)
            ? xstring(snapshot_has_losses(snapshot) ? "some were lost" : "every call was recorded")
        : run->rates.lowest == run->rates.highest
            ? xformat("about one for each %s", highest.text)
            : xformat("the rate followed the load, between %s and %s", lowest.text, highest.text);
    if (!snapshot->thinned_to)
        return drawn;
    char *thinned = xformat("%s; live ones were thinned to one for each %s", drawn,
                            units_size((double)snapshot->thinned_to).text);
    free(drawn);
    return thinned;
}

char *findings_blind_spot(const struct run *run)
{
    const struct snapshot *snapshot = run->snapshot;
    uint64_t coarsest = coarsest_rate(&run->rates, snapshot, INUSE_SPACE);
    if (coarsest == 1 || run->settings.without_frees || run->settings.without_sizes)
        return NULL;
    struct units_text any = units_size(SURE_SAMPLES * (double)coarsest);
    /* Half of a steady leak meets no more than the median rate. */
    uint64_t median = max_u64(rates_median(&run->rates), snapshot->thinned_to);
    if (median == 1)
        return xformat("In a burst of calls, this run could have missed a leak of under %s. A "
                       "steady one would have shown.",
                       any.text);
    double steady = SURE_SAMPLES * (double)min_u64(2 * median, coarsest);
    return xformat(
        "This run could have missed a leak of under %s, or a steady one of under %s/s. To see one "
        "of %s/s, run for %s, or give a lower --rate.",
        any.text, units_size(steady * SECOND / (double)max_u64(run->duration, MILLISECOND)).text,
        units_size(SLOW_LEAK).text,
        units_duration((uint64_t)fmin(ceil(steady / SLOW_LEAK), UINT32_MAX) * SECOND).text);
}

#define SIGNED(bytes) (bytes) < 0 ? "" : "+", units_size((double)(bytes)).text

char *findings_memory(const struct run *run)
{
    const struct snapshot *snapshot = run->snapshot;
    const struct footprint *growth = &run->growth;
    if (!growth->known || run->settings.without_frees || run->settings.without_sizes)
        return NULL;
    return xformat("live blocks %s%s; RSS: anonymous %s%s, file %s%s, shared %s%s; swap %s%s; "
                   "threads %+" PRId64,
                   SIGNED(snapshot->live_space.value), SIGNED(growth->anonymous),
                   SIGNED(growth->file), SIGNED(growth->shared), SIGNED(growth->swap),
                   growth->threads);
}

/* What the blocks can take with the allocator's headers and rounding. */
static double with_overhead(struct estimate space, struct estimate objects)
{
    return space.value + BLOCK_OVERHEAD * objects.value;
}

static const char *likely_causes(const struct snapshot *snapshot, const struct footprint *growth)
{
    int64_t own = growth->anonymous + growth->swap;
    if (growth->file > own && growth->file > growth->shared)
        return "pages of mapped files, which the kernel can take back";
    if (growth->shared > own)
        return "shared memory: direct mmap, System V segments or tmpfs files";
    bool mapped_more = growth->mapped >= own / 2;
    bool allocated_enough =
        with_overhead(snapshot_total(snapshot, ALLOC_SPACE),
                      snapshot_total(snapshot, ALLOC_OBJECTS)) >= (double)own / 2;
    if (mapped_more && growth->threads > 0)
        return "the stacks and arenas of new threads, or direct mmap";
    if (mapped_more)
        return allocated_enough ? "memory that the allocator keeps after free, or direct mmap"
                                : "direct mmap, as by a runtime's own heap";
    return allocated_enough ? "memory that the allocator keeps after free, first touches of older "
                              "blocks, or deeper stacks"
                            : "first touches of older blocks, or deeper stacks";
}

char *findings_other_growth(const struct run *run)
{
    const struct snapshot *snapshot = run->snapshot;
    struct footprint counted = run->growth;
    counted.file = run->settings.launched ? 0 : counted.file; /* every start loads some code */
    double total = (double)(counted.anonymous + counted.file + counted.shared + counted.swap);
    double live = with_overhead(snapshot->live_space, snapshot->live_objects);
    if (!counted.known || run->settings.without_frees || run->settings.without_sizes ||
        total < NOTABLE_GROWTH || live >= total / 2)
        return NULL;
    if (live + findings_margin(&run->rates, snapshot, INUSE_SPACE, snapshot->live_space) >=
        total / 2)
        return xformat("The process grew by %s. The samples are too coarse to tell whether that is "
                       "live allocations: give a --rate such as %s.",
                       units_size(total).text, total < (100 << 20) ? "64K" : "1M");
    return xformat(
        "The process grew by %s, and most of that is not live allocations. It is likely %s.",
        units_size(total).text, likely_causes(snapshot, &counted));
}
