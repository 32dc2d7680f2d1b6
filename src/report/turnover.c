/* The walks at the start and at the end say by how many blocks each size grew. A site that has far
 * more new blocks of a size than that has replaced older ones. Where the walks cannot tell, the
 * change in RSS may still confirm growth, but it never proves turnover. */
#include "report/turnover.h"

#include "base/page.h"

/* A site with less than this part of the new blocks of a size shares that size. */
#define SOLE_SHARE 0.8

/* Fewer samples than this say too little of which sizes a site has. */
#define FEWEST_SAMPLES 5

/* The RSS does not vouch for a site that is less than this part of its change. */
#define LEAST_SHARE_OF_RSS 0.125

#define LARGEST_HEADER 64
#define NO_SIZE SIZE_MAX

/* Sampled blocks, counted in blocks. One that came before the first walk had ended may be in both
 * walks, so only the late ones are evidence. */
struct counts {
    struct estimate all, late;
};

/* A site's blocks whose usable sizes round up to the same power of two. Its samples stand for the
 * sizes between them too. */
struct group {
    struct site_trend *trend;
    size_t first, last; /* indices of sizes; NO_SIZE for blocks that no walk has */
    struct counts counts;
    size_t late_samples;
    double bytes, inherited;
    double wholly_new; /* the bytes of the blocks that inherited none */
};

/* Parts of some bytes. The walks say nothing of the `unwalked` one. */
struct split {
    double growth, replaced, doubtful, unwalked;
};

struct site_split {
    struct site_trend *trend;
    struct split bytes;
    double inherited; /* of the bytes that are growth or unwalked */
};

struct turnover {
    const struct process_info *process;
    double untouched;
    struct counts *by_size; /* beside the process's sizes */
    struct map groups;
    struct estimate bytes;
    double inherited;
};

struct turnover *turnover_create(const struct process_info *process, double untouched)
{
    struct turnover turnover = {process, untouched,
                                xzalloc(process->sizes.count, sizeof *turnover.by_size),
                                .groups = MAP_OF(struct group)};
    return xcopy(&turnover, sizeof turnover);
}

/* The most that an allocator may make of a request, by rounding or alignment. */
static double reach_of(uint64_t size)
{
    return 2 * (double)size + (double)page_size() + LARGEST_HEADER;
}

/* The smallest size that was in use at the end and holds the request, or NO_SIZE. */
static size_t find_size(const size_changes *sizes, uint64_t request)
{
    size_t low = 0, high = sizes->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sizes->items[middle].size < request)
            low = middle + 1;
        else
            high = middle;
    }
    while (low < sizes->count && !sizes->items[low].at_end)
        low++;
    return low < sizes->count && (double)sizes->items[low].size <= reach_of(request) ? low
                                                                                     : NO_SIZE;
}

static void count_block(struct counts *counts, const struct live_block *block, bool is_late)
{
    estimate_add(&counts->all, block->objects);
    if (is_late)
        estimate_add(&counts->late, block->objects);
}

void turnover_add(struct turnover *turnover, const struct live_block *block,
                  struct site_trend *trend)
{
    const size_changes *sizes = &turnover->process->sizes;
    size_t size = find_size(sizes, block->size);
    bool is_late = block->appeared >= turnover->process->sizes_since;
    double inherited = (double)block->inherited * block->objects.value;
    estimate_add(&turnover->bytes, block->space);
    turnover->inherited += inherited;
    if (size != NO_SIZE)
        count_block(&turnover->by_size[size], block, is_late);
    if (!trend)
        return;
    uint64_t power = size == NO_SIZE ? 64 : (uint64_t)__builtin_clzll(sizes->items[size].size | 1);
    struct group *group = map_insert(&turnover->groups, (uint64_t)trend->sample << 8 | (power + 1));
    if (!group->trend)
        *group = (struct group){trend, size, .last = size};
    group->first = min_u64(group->first, size);
    group->last = max_u64(group->last, size);
    count_block(&group->counts, block, is_late);
    group->late_samples += is_late;
    group->bytes += block->space.value;
    group->inherited += inherited;
    group->wholly_new += block->inherited ? 0 : block->space.value;
}

/* What the walks and the samples have of some sizes, in blocks. */
struct tally {
    double change, at_end;
    struct counts sampled;
};

static struct tally tally_sizes(const struct turnover *turnover, size_t first, double largest)
{
    const size_changes *sizes = &turnover->process->sizes;
    struct tally tally = {0};
    for (size_t i = first; i < sizes->count && (double)sizes->items[i].size <= largest; i++) {
        tally.change += (double)sizes->items[i].at_end - (double)sizes->items[i].at_start;
        tally.at_end += (double)sizes->items[i].at_end;
        estimate_add(&tally.sampled.all, turnover->by_size[i].all);
        estimate_add(&tally.sampled.late, turnover->by_size[i].late);
    }
    return tally;
}

/* The new blocks of somewhat larger sizes that no sample accounts for. They may be the group's. */
static double strays_above(const struct turnover *turnover, const struct group *group)
{
    uint64_t size = turnover->process->sizes.items[group->last].size;
    struct tally above = tally_sizes(turnover, group->last + 1, reach_of(size));
    return fmax(above.change - above.sampled.all.value - 2 * sqrt(above.sampled.all.variance), 0);
}

/* The parts add up to 1. */
static struct split judge_group(const struct turnover *turnover, const struct group *group)
{
    double own = group->counts.late.value;
    if (group->first == NO_SIZE || own < group->counts.all.value / 2)
        return (struct split){.unwalked = 1};
    struct tally tally = tally_sizes(turnover, group->first,
                                     (double)turnover->process->sizes.items[group->last].size);
    double least = estimate_low(tally.sampled.late, 1), others = tally.sampled.late.value - own;
    if (least - tally.change <= fmin(own, least) / 4)
        return (struct split){.growth = 1};

    double strays = strays_above(turnover, group);
    bool has_few = group->late_samples < FEWEST_SAMPLES && group->counts.late.variance > 0;
    if (has_few || tally.at_end < least / 2 ||
        least - tally.change - strays <= fmin(own, least) / 4)
        return (struct split){.unwalked = 1};

    /* A size that has shrunk lost its older blocks for another reason than being replaced. */
    double growth = fmax(tally.change - others, 0) / own;
    bool is_sole = own >= SOLE_SHARE * (own + others) && tally.change > -own / 2;
    double replaced = is_sole ? fmax(1 - fmax(tally.change + strays, 0) / own, 0) : 0;
    growth = fmin(growth, 1 - replaced);
    return (struct split){growth, replaced, .doubtful = 1 - growth - replaced};
}

static void add_group(struct site_split *site, const struct group *group, struct split parts)
{
    site->trend = group->trend;
    site->bytes.growth += parts.growth * group->bytes;
    site->bytes.replaced += parts.replaced * group->bytes;
    site->bytes.doubtful += parts.doubtful * group->bytes;
    site->bytes.unwalked += parts.unwalked * group->bytes;
    site->inherited += (parts.growth + parts.unwalked) * group->inherited;
}

static double rss_change(const struct process_info *process)
{
    return (double)(process->growth.anonymous + process->growth.swap);
}

/* How many of the `fresh` bytes are only what resized blocks had before the attach: those by which
 * the heap did not grow, as far as blocks of some size have gone. */
static double carried_over(const struct turnover *turnover, double fresh)
{
    const struct process_info *process = turnover->process;
    if (!process->sizes.count)
        return process->growth.known ? fresh - turnover->untouched - rss_change(process) : 0;
    double change = 0, gone = 0;
    VEC_EACH (size, &process->sizes) {
        double bytes = ((double)size->at_end - (double)size->at_start) * (double)size->size;
        change += bytes;
        gone += fmax(-bytes, 0);
    }
    return fmin(fresh - change, gone);
}

/* Whether the RSS grew by so much that the site's bytes cannot be missing from it. */
static bool rss_confirms(const struct turnover *turnover, double fresh, double bytes)
{
    double change = rss_change(turnover->process);
    double missing = fresh - turnover->untouched - 2 * sqrt(turnover->bytes.variance) - change;
    return turnover->process->growth.known && missing <= bytes / 4 && change >= bytes / 2 &&
           bytes >= LEAST_SHARE_OF_RSS * change;
}

/* `carried` is the part of the site's bytes that carried_over() found. */
static void settle(const struct turnover *turnover, struct site_split *site, double carried,
                   double fresh)
{
    struct split *bytes = &site->bytes;
    if (carried > 0) {
        double rest = fmax(1 - carried / (bytes->growth + bytes->unwalked), 0);
        bytes->growth *= rest;
        bytes->unwalked *= rest;
    }
    bool is_confirmed = rss_confirms(turnover, fresh, bytes->growth + bytes->unwalked);
    site->trend->growth += bytes->growth + (is_confirmed ? bytes->unwalked : 0);
    site->trend->replaced += bytes->replaced;
    site->trend->carried += carried;
    site->trend->doubtful += bytes->doubtful + (is_confirmed ? 0 : bytes->unwalked);
}

void turnover_finish(struct turnover *turnover)
{
    struct map sites = MAP_OF(struct site_split);
    double fresh = turnover->bytes.value, inherited = turnover->inherited;
    double unproven = 0; /* turnover among these would explain a shortfall just as well */
    MAP_EACH (slot, &turnover->groups) {
        const struct group *group = map_value_at(&turnover->groups, slot);
        struct split parts = judge_group(turnover, group);
        add_group(map_insert(&sites, (uint64_t)group->trend->sample + 1), group, parts);
        fresh -= parts.replaced * group->bytes;
        inherited -= parts.replaced * group->inherited;
        unproven += (parts.doubtful + parts.unwalked) * group->wholly_new;
    }
    double carried = fmax(fmin(carried_over(turnover, fresh - unproven), inherited), 0);
    MAP_EACH (slot, &sites) {
        struct site_split *site = map_value_at(&sites, slot);
        settle(turnover, site, carried > 0 ? carried * site->inherited / inherited : 0,
               fresh - carried);
    }
    map_clear(&sites);
    map_clear(&turnover->groups);
    free(turnover->by_size);
    free(turnover);
}
