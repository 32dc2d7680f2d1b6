#include "growth/reconcile.h"

#include "growth/named_mappings.h"
#include "growth/new_mappings.h"

/* What an allocator adds to a block, in a header and by rounding: as a rule, and at most. */
#define USUAL_OVERHEAD 16
#define MOST_OVERHEAD 32

/* Size classes round a request up by as much as a quarter. */
#define MOST_ROUNDING 1.25

/* With more than this unexplained in a guessed region, resident_space may lack an older mapping. */
#define NOTABLE_DOUBT (2 << 20)

static int64_t count_pages(struct memory_state state, const range_list *ranges)
{
    return (int64_t)range_list_count_common(&state.footprint->occupied, ranges);
}

/* ---- The allocator's memory */

struct new_blocks {
    const range_list *occupied;
    struct estimate resident;
    double count;
};

static void add_block(void *context, struct range block, struct estimate space)
{
    struct new_blocks *blocks = context;
    double size = (double)max_u64(range_size(block), 1);
    double part = (double)range_list_overlap(blocks->occupied, block) / size;
    estimate_add(
        &blocks->resident,
        (struct estimate){space.value * part, space.variance * part * part, space.seen * part});
    blocks->count += space.value / size;
}

/* The walk comes a little after the pages were read. Of a process that grows, the free part has
 * changed less in that time than the part in use. */
static int64_t count_in_use(struct memory_state state)
{
    return count_pages(state, &state.layout->areas) - (int64_t)state.layout->free_bytes;
}

/* The samples' estimate gives way to the measured growth where that lies within their error. */
static int64_t blocks_by_samples(const struct new_blocks *blocks, int64_t allocator)
{
    double usual = blocks->resident.value + USUAL_OVERHEAD * blocks->count;
    double most = MOST_ROUNDING * (blocks->resident.value + 2 * sqrt(blocks->resident.variance)) +
                  MOST_OVERHEAD * blocks->count;
    double all = fmax((double)allocator, 0);
    return (int64_t)(all <= most && usual >= all / 2 ? all : usual);
}

static void split_allocator(const struct evidence *evidence, const struct regions *regions,
                            struct growth_causes *causes)
{
    struct new_blocks blocks = {.occupied = &evidence->end.footprint->occupied};
    snapshot_visit_blocks(evidence->blocks, add_block, &blocks);
    struct amount bytes = sampling_bound_total(&evidence->blocks->sampling,
                                               &SAMPLE_TYPES[RESIDENT_SPACE], blocks.resident);
    causes->new_blocks_high =
        (int64_t)fmin(MOST_ROUNDING * bytes.high + MOST_OVERHEAD * blocks.count, 0x1p62);
    if (!evidence->start.footprint) {
        causes->parts[CAUSE_BLOCKS] =
            blocks_by_samples(&blocks, evidence->growth - causes->parts[CAUSE_MAPPINGS] -
                                           causes->parts[CAUSE_THREAD_STACKS]);
        return;
    }
    int64_t all = count_pages(evidence->end, &regions->end.allocator) -
                  count_pages(evidence->start, &regions->start.allocator);
    causes->was_walked = evidence->start.layout->has_heap && evidence->end.layout->has_heap;
    causes->parts[CAUSE_BLOCKS] = causes->was_walked
                                      ? count_in_use(evidence->end) - count_in_use(evidence->start)
                                      : blocks_by_samples(&blocks, all);
    causes->parts[CAUSE_ALLOCATOR] = all - causes->parts[CAUSE_BLOCKS];
}

/* ---- Huge pages */

static enum growth_cause cause_at(const struct evidence *evidence, const struct regions *regions,
                                  uint64_t address)
{
    if (range_list_has(&regions->end.allocator, address))
        return CAUSE_ALLOCATOR;
    if (range_list_has(&regions->end.stacks, address))
        return CAUSE_THREAD_STACKS;
    bool is_older = !range_list_has(&regions->new, address) &&
                    maps_find(&evidence->start.footprint->maps, address);
    return is_older ? CAUSE_OLDER_MAPPINGS : CAUSE_MAPPINGS;
}

/* Zeros in a block stay with the block, since the program may have asked for them. */
static void take_out_huge_pages(const struct evidence *evidence, const struct regions *regions,
                                int64_t *parts)
{
    const struct footprint *end = evidence->end.footprint;
    int64_t most = (int64_t)minus_u64(end->huge_bytes, evidence->start.footprint->huge_bytes);
    int64_t bytes = (int64_t)end->bytes_per_empty_page;
    VEC_EACH (page, &end->empty_pages) {
        int64_t *part = &parts[cause_at(evidence, regions, *page)];
        if (*part >= bytes && parts[CAUSE_HUGE_PAGES] + bytes <= most) {
            *part -= bytes;
            parts[CAUSE_HUGE_PAGES] += bytes;
        }
    }
}

/* ---- All together */

static int64_t count_new_stacks(const struct evidence *evidence, const struct regions *regions)
{
    uint64_t bytes = 0;
    VEC_EACH (stack, &regions->end.stacks) {
        RANGE_EACH_PART (part, &regions->new, *stack)
            bytes += range_list_overlap(&evidence->end.footprint->occupied, part);
    }
    return (int64_t)bytes;
}

struct kept_pages {
    const range_list *occupied;
    struct residency *residency;
};

/* A residency may outlast its process by long, so it has only the runs of pages that it needs. */
static void keep_pages(void *context, struct range block, struct estimate space)
{
    const struct kept_pages *kept = context;
    (void)space;
    RANGE_EACH_PART (part, kept->occupied, block)
        range_list_add(&kept->residency->occupied, *range_list_from(kept->occupied, part.start));
}

struct residency *reconcile(const struct evidence *evidence, struct growth_causes *causes)
{
    struct residency *residency = residency_create();
    struct regions regions = regions_find(evidence);
    const struct footprint *start = evidence->start.footprint;
    *causes = (struct growth_causes){true, .total = start ? evidence->end.footprint->counted -
                                                                start->counted
                                                          : evidence->growth};
    causes->had_run = !start || start->maps.mappings.count;
    int64_t *parts = causes->parts;
    parts[CAUSE_MAPPINGS] = count_pages(evidence->end, &regions.mappings);
    parts[CAUSE_THREAD_STACKS] = count_new_stacks(evidence, &regions);
    new_mappings_list(evidence, &regions, &residency->mappings);
    split_allocator(evidence, &regions, causes);
    if (start) {
        named_mappings_compare(evidence, &regions, &residency->mappings, causes);
        take_out_huge_pages(evidence, &regions, parts);
    }
    parts[CAUSE_REST] = causes->total;
    for (enum growth_cause cause = 0; cause < CAUSE_REST; cause++)
        parts[CAUSE_REST] -= parts[cause];

    snapshot_visit_blocks(evidence->blocks, keep_pages,
                          &(struct kept_pages){&evidence->end.footprint->occupied, residency});
    range_list_sort(&residency->occupied);
    residency->is_incomplete = evidence->mappings->is_incomplete || !start ||
                               evidence->is_start_late ||
                               count_pages(evidence->end, &regions.guessed) -
                                       count_pages(evidence->start, &regions.guessed) >
                                   causes->new_blocks_high + NOTABLE_DOUBT;
    regions_release(&regions);
    return residency;
}

static uint64_t count_large(const struct heap_layout *layout, uint64_t size)
{
    const uint64_t *count = map_find(&layout->large_blocks, size);
    return count ? *count : 0;
}

static int by_size(const void *left, const void *right)
{
    return compare_u64(((const struct size_change *)left)->size,
                       ((const struct size_change *)right)->size);
}

size_changes reconcile_sizes(const struct heap_layout *start, const struct heap_layout *end)
{
    size_changes sizes = {0};
    for (size_t i = 0; i < SMALL_SIZES; i++) {
        if (start->small_blocks[i] || end->small_blocks[i])
            VEC_PUSH(&sizes, {8 * i, start->small_blocks[i], end->small_blocks[i]});
    }
    MAP_EACH (slot, &start->large_blocks) {
        uint64_t size = start->large_blocks.keys[slot];
        VEC_PUSH(&sizes, {size, count_large(start, size), count_large(end, size)});
    }
    MAP_EACH (slot, &end->large_blocks) {
        uint64_t size = end->large_blocks.keys[slot];
        if (!count_large(start, size))
            VEC_PUSH(&sizes, {size, 0, count_large(end, size)});
    }
    /* Any size may have had all the blocks that were missed. Too few would hide a leak. */
    VEC_EACH (size, &sizes)
        size->at_end += end->unread / max_u64(size->size, 1);
    if (sizes.count)
        qsort(sizes.items, sizes.count, sizeof *sizes.items, by_size);
    return sizes;
}
