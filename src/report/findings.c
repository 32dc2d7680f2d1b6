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

bool findings_saw_every_call(const struct run *run)
{
    return run->rates.highest <= 1;
}

char *findings_rates(const struct snapshot *snapshot, const struct run *run)
{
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

char *findings_blind_spot(const struct snapshot *snapshot, const struct run *run)
{
    uint64_t rate = max_u64(run->rates.highest, snapshot->thinned_to);
    if (rate <= 1 || run->without_frees || run->without_sizes)
        return NULL;
    double bytes = SURE_SAMPLES * (double)rate, seconds = ceil(bytes / SLOW_LEAK);
    double speed = bytes * SECOND / (double)max_u64(run->duration, MILLISECOND);
    return xformat("This run could have missed a leak of under %s, which is %s/s. To see one of "
                   "%s/s, run for %s, or give a lower --rate.",
                   units_size(bytes).text, units_size(speed).text, units_size(SLOW_LEAK).text,
                   units_duration((uint64_t)fmin(seconds, UINT32_MAX) * SECOND).text);
}

#define SIGNED(bytes) (bytes) < 0 ? "" : "+", units_size((double)(bytes)).text

char *findings_memory(const struct snapshot *snapshot, const struct run *run)
{
    const struct footprint *growth = &run->growth;
    if (!growth->known || run->without_frees || run->without_sizes)
        return NULL;
    return xformat("live blocks %s%s; RSS: anonymous %s%s, file %s%s, shared %s%s; swap %s%s; "
                   "threads %+" PRId64,
                   SIGNED(snapshot->live_space.value), SIGNED(growth->anonymous),
                   SIGNED(growth->file), SIGNED(growth->shared), SIGNED(growth->swap),
                   growth->threads);
}

static double at_most(struct estimate estimate)
{
    return estimate.value + estimate_margin(estimate);
}

static const char *likely_causes(const struct snapshot *snapshot, const struct footprint *growth)
{
    int64_t own = growth->anonymous + growth->swap;
    if (growth->file > own && growth->file > growth->shared)
        return "pages of mapped files, which the kernel can take back";
    if (growth->shared > own)
        return "shared memory: direct mmap, System V segments or tmpfs files";
    bool mapped_more = growth->mapped >= own / 2;
    bool allocated_enough = at_most(snapshot_total(snapshot, ALLOC_SPACE)) >= (double)own / 2;
    if (mapped_more && growth->threads > 0)
        return "the stacks and arenas of new threads, or direct mmap";
    if (mapped_more)
        return allocated_enough ? "memory that the allocator keeps after free, or direct mmap"
                                : "direct mmap, as by a runtime's own heap";
    return allocated_enough ? "memory that the allocator keeps after free, first touches of older "
                              "blocks, or deeper stacks"
                            : "first touches of older blocks, or deeper stacks";
}

char *findings_other_growth(const struct snapshot *snapshot, const struct run *run)
{
    const struct footprint *growth = &run->growth;
    double total = (double)(growth->anonymous + growth->file + growth->shared + growth->swap);
    if (!growth->known || run->without_frees || run->without_sizes || total < NOTABLE_GROWTH ||
        at_most(snapshot->live_space) >= total / 2)
        return NULL;
    return xformat(
        "The process grew by %s, and most of that is not live allocations. It is likely %s.",
        units_size(total).text, likely_causes(snapshot, growth));
}
