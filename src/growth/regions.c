#include "growth/regions.h"

/* A block of this size may have a mapping of its own, which the kernel has merged with others. */
#define LARGE_BLOCK (128 << 10)

static const struct mapping_owner *owner_of(const struct evidence *evidence,
                                            const struct piece *piece)
{
    return &evidence->mappings->owners.items[piece->tag.owner];
}

static range_list pieces_of_kind(const struct evidence *evidence, enum mapping_kind kind)
{
    range_list ranges = {0};
    VEC_EACH (piece, &evidence->mappings->pieces) {
        if (owner_of(evidence, piece)->kind == kind)
            range_list_add(&ranges, piece->range);
    }
    return ranges;
}

static void add_named(range_list *ranges, struct memory_state state, const char *name)
{
    if (!state.footprint)
        return;
    VEC_EACH (mapping, &state.footprint->maps.mappings) {
        if (strcmp(mapping->path, name) == 0)
            range_list_add(ranges, mapping->range);
    }
    range_list_sort(ranges);
}

/* Adds what was found at one moment to the other, but for what was mapped between them. */
static void carry_over(range_list *to, const range_list *from, const struct regions *regions)
{
    range_list kept = {0};
    range_list_unite(&kept, from);
    range_list_subtract(&kept, &regions->new);
    range_list_unite(to, &kept);
    VEC_FREE(&kept);
}

/* ---- The allocator's memory that only its sampled blocks show */

struct block_search {
    const struct evidence *evidence;
    const struct regions *regions;
    struct map callers; /* the addresses from which mmap was called for such memory */
    struct map older;   /* the older mappings that have such blocks, by index plus one */
    range_list large;   /* the large blocks there */
};

static int compare_address(const void *address, const void *piece)
{
    struct range range = ((const struct piece *)piece)->range;
    return (*(const uint64_t *)address >= range.end) - (*(const uint64_t *)address < range.start);
}

static uint64_t caller_of(const struct mapping_owner *owner)
{
    bool has_caller =
        owner->kind == MAPPED_BY_PROGRAM && owner->stack.depth && owner->stack.frames[0].module;
    return has_caller ? owner->stack.frames[0].address : 0;
}

static void place_block(void *context, struct range block, struct estimate space)
{
    struct block_search *search = context;
    const piece_list *pieces = &search->evidence->mappings->pieces;
    const struct maps *maps = &search->evidence->end.footprint->maps;
    (void)space;
    if (range_list_has(&search->regions->end.allocator, block.start))
        return;
    if (range_list_has(&search->regions->new, block.start)) {
        const struct piece *piece = bsearch(&block.start, pieces->items, pieces->count,
                                            sizeof *pieces->items, compare_address);
        uint64_t caller = piece ? caller_of(owner_of(search->evidence, piece)) : 0;
        if (caller)
            map_insert(&search->callers, caller);
        return;
    }
    const struct mapping *mapping = maps_find(maps, block.start);
    if (range_size(block) >= LARGE_BLOCK)
        range_list_add(&search->large, block);
    else if (mapping)
        map_insert(&search->older, (uint64_t)(mapping - maps->mappings.items) + 1);
}

/* Without a walk, and with an entry that left the stack by a tail call, nothing else tells that a
 * mapping is the allocator's. Its blocks would then count twice. */
static void add_memory_of_blocks(struct regions *regions, const struct evidence *evidence)
{
    struct block_search search = {evidence, regions, MAP_OF(bool), .older = MAP_OF(bool)};
    snapshot_visit_blocks(evidence->blocks, place_block, &search);
    range_list older = {0};
    MAP_EACH (slot, &search.older)
        range_list_add(
            &older,
            evidence->end.footprint->maps.mappings.items[search.older.keys[slot] - 1].range);
    VEC_EACH (piece, &evidence->mappings->pieces) {
        uint64_t caller = caller_of(owner_of(evidence, piece));
        if (caller && map_find(&search.callers, caller))
            range_list_add(&regions->end.allocator, piece->range);
    }
    carry_over(&regions->guessed, &older, regions);
    range_list_unite(&older, &search.large);
    VEC_FREE(&search.large);
    carry_over(&regions->start.allocator, &older, regions);
    carry_over(&regions->end.allocator, &older, regions);
    VEC_FREE(&older);
    map_clear(&search.callers);
    map_clear(&search.older);
}

/* ---- The sets */

/* Without calls of the allocator, it is the program that has used the heap of sbrk. */
static void add_heap(range_list *allocator, struct memory_state own, struct memory_state other,
                     const struct regions *regions, bool has_calls)
{
    if (own.layout->has_heap) {
        range_list_unite(allocator, &own.layout->areas);
        range_list_unite(allocator, &own.layout->bookkeeping);
        return;
    }
    carry_over(allocator, &other.layout->areas, regions);
    carry_over(allocator, &other.layout->bookkeeping, regions);
    if (has_calls)
        add_named(allocator, own, "[heap]");
}

static void add_stacks(struct moment_regions *found, struct memory_state own,
                       struct memory_state other, const struct regions *regions)
{
    carry_over(&found->stacks, own.layout->has_stacks ? &own.layout->stacks : &other.layout->stacks,
               regions);
    add_named(&found->stacks, own, "[stack]");
    range_list_subtract(&found->stacks, &found->allocator);
}

/* Not every C library maps its stacks with MAP_STACK. */
static range_list list_new_stacks(const struct evidence *evidence)
{
    const piece_list *pieces = &evidence->mappings->pieces;
    range_list stacks = pieces_of_kind(evidence, MAPPED_AS_STACK);
    VEC_EACH (stack, &evidence->end.layout->stacks) {
        const struct piece *piece = pieces->count
                                        ? bsearch(&stack->start, pieces->items, pieces->count,
                                                  sizeof *pieces->items, compare_address)
                                        : NULL;
        if (piece)
            range_list_add(&stacks, piece->range);
    }
    range_list_sort(&stacks);
    return stacks;
}

struct regions regions_find(const struct evidence *evidence)
{
    struct regions regions = {
        .end = {pieces_of_kind(evidence, MAPPED_BY_ALLOCATOR), list_new_stacks(evidence)},
        .moved = pieces_of_kind(evidence, MAPPED_EARLIER),
    };
    VEC_EACH (piece, &evidence->mappings->pieces)
        range_list_add(&regions.new, piece->range);
    range_list_subtract(&regions.new, &regions.moved);

    const struct sampling_info *sampling = &evidence->blocks->sampling;
    bool has_calls = sampling->samples || !sampling_chose_every_call(sampling);
    add_heap(&regions.start.allocator, evidence->start, evidence->end, &regions, has_calls);
    add_heap(&regions.end.allocator, evidence->end, evidence->start, &regions, has_calls);
    add_memory_of_blocks(&regions, evidence);
    add_stacks(&regions.start, evidence->start, evidence->end, &regions);
    add_stacks(&regions.end, evidence->end, evidence->start, &regions);

    range_list_unite(&regions.mappings, &regions.new);
    range_list_subtract(&regions.mappings, &regions.end.allocator);
    range_list_subtract(&regions.mappings, &regions.end.stacks);
    return regions;
}

void regions_release(struct regions *regions)
{
    VEC_FREE(&regions->start.allocator);
    VEC_FREE(&regions->start.stacks);
    VEC_FREE(&regions->end.allocator);
    VEC_FREE(&regions->end.stacks);
    VEC_FREE(&regions->new);
    VEC_FREE(&regions->mappings);
    VEC_FREE(&regions->guessed);
    VEC_FREE(&regions->moved);
}
