#include "report/growth.h"

#include <inttypes.h>

#include "base/units.h"

/* RSS growth below this is normal for any process, and is not explained. */
#define NOTABLE_GROWTH (2 << 20)

/* The same for the blocks that a process had before the attach. */
#define NOTABLE_OLDER (8 << 20)

#define BLOCK_OVERHEAD 32

/* NULL unless there is one process, and both its live bytes and the kernel's figures are known. */
static const struct memory_growth *growth_of(const struct profile *profile)
{
    const struct memory_growth *growth = &profile->processes.items[0].info.growth;
    bool comparable = profile->run.has_frees && profile->run.has_sizes;
    return comparable && profile->processes.count == 1 && growth->known ? growth : NULL;
}

#define SIGNED(bytes) (bytes) < 0 ? "" : "+", units_size((double)(bytes)).text

char *growth_describe(const struct profile *profile)
{
    const struct memory_growth *growth = growth_of(profile);
    if (!growth)
        return NULL;
    return xformat("live blocks %s%s; RSS: anonymous %s%s, file %s%s, shared %s%s; swap %s%s; "
                   "threads %+" PRId64,
                   SIGNED(profile->sampling.live.space.value), SIGNED(growth->anonymous),
                   SIGNED(growth->file), SIGNED(growth->shared), SIGNED(growth->swap),
                   growth->threads);
}

/* An estimate of the blocks' memory, including the allocator's headers and rounding. */
static double with_overhead(double space, double objects)
{
    return space + BLOCK_OVERHEAD * objects;
}

/* Whether the account shows that a part is too small to be most of the growth. */
static bool rules_out(const struct memory_account *account, int64_t part, int64_t growth)
{
    return account->allocator != HEAP_UNKNOWN && !account->is_partial && account->swap <= 0 &&
           part < growth / 2;
}

static const char *likely_causes(const struct profile *profile, const struct memory_growth *growth)
{
    int64_t own = growth->anonymous + growth->swap;
    if (growth->file > own && growth->file > growth->shared)
        return "pages of mapped files, which the kernel can take back";
    if (growth->shared > own)
        return "shared memory: direct mmap, System V segments or tmpfs files";
    bool mapped_more = growth->mapped >= own / 2;
    bool allocated_enough =
        with_overhead(profile_total(profile, ALLOC_SPACE).value,
                      profile_total(profile, ALLOC_OBJECTS).value) >= (double)own / 2;
    const struct memory_account *account = &profile->processes.items[0].info.memory;
    allocated_enough &= !rules_out(account, account->malloc_free, own);
    if (rules_out(account, account->other_anonymous + account->thread_stacks, own))
        return rules_out(account, account->malloc_free, own) ? "first touches of older blocks"
               : rules_out(account, account->malloc_in_use, own)
                   ? "memory that the allocator keeps after free"
                   : "memory that the allocator keeps after free, or first touches of older blocks";
    if (mapped_more && growth->threads > 0)
        return "the stacks and arenas of new threads, or direct mmap";
    if (mapped_more)
        return allocated_enough ? "memory that the allocator keeps after free, or direct mmap"
                                : "direct mmap, as by a runtime's own heap";
    return allocated_enough ? "memory that the allocator keeps after free, first touches of older "
                              "blocks, or deeper stacks"
                            : "first touches of older blocks, or deeper stacks";
}

char *growth_explain_rest(const struct profile *profile)
{
    const struct memory_growth *growth = growth_of(profile);
    if (!growth)
        return NULL;
    const struct sampling_info *sampling = &profile->processes.items[0].sampling;
    struct memory_growth counted = *growth;
    counted.file = profile->run.launched ? 0 : counted.file; /* every start loads some code */
    double total = (double)(counted.anonymous + counted.file + counted.shared + counted.swap);
    double live = with_overhead(sampling->live.space.value, sampling->live.objects.value);
    if (total < NOTABLE_GROWTH || live >= total / 2)
        return NULL;
    struct amount space =
        sampling_bound_total(sampling, &SAMPLE_TYPES[INUSE_SPACE], sampling->live.space);
    struct amount objects =
        sampling_bound_total(sampling, &SAMPLE_TYPES[INUSE_OBJECTS], sampling->live.objects);
    if (space.is_incomplete)
        return xformat("The process grew by %s. That may be allocations that were not seen.",
                       units_size(total).text);
    if (with_overhead(space.high, objects.high) >= total / 2)
        return xformat("The process grew by %s. The samples are too coarse to tell whether that is "
                       "live allocations: give a --rate such as %s.",
                       units_size(total).text, total < (100 << 20) ? "64K" : "1M");
    return xformat(
        "The process grew by %s, and most of that is not live allocations. It is likely %s.",
        units_size(total).text, likely_causes(profile, &counted));
}

char *growth_describe_older(const struct profile *profile, const struct profile_process *process)
{
    const struct run_info *run = &profile->run;
    const struct process_info *info = &process->info;
    if (run->launched || !run->has_frees || !run->has_sizes || !info->memory.was_made ||
        info->ending.known || info->findings)
        return NULL;
    const struct sampling_info *sampling = &process->sampling;
    struct amount space =
        sampling_bound_total(sampling, &SAMPLE_TYPES[INUSE_SPACE], sampling->live.space);
    double all = (double)info->memory.malloc_allocated;
    double least = all - with_overhead(space.high, sampling->live.objects.value);
    if (least < NOTABLE_OLDER || least < all / 10)
        return NULL;
    return xformat("About %s in use is not in this profile, which has only blocks allocated since "
                   "the attach. To see what holds it, run: cmemprof-attach inspect -p %d",
                   units_size(all - with_overhead(space.value, sampling->live.objects.value)).text,
                   info->pid);
}
