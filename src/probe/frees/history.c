#include "probe/frees/history.h"

#define CALLS_PER_MAP 1024

static const size_t CAPACITIES[FREED_LISTS] = {HISTORY_SMALL_BLOCKS, HISTORY_LARGE_BLOCKS,
                                               HISTORY_SUSPECTS};

struct place {
    uint32_t list, index;
};

void free_history_init(struct free_history *history)
{
    *history = (struct free_history){0};
    history->place_by_address = MAP_OF(struct place);
    history->calls[0] = history->calls[1] = MAP_OF(struct free_call);
    history->strays = history->dropped = TRAIL_EMPTY;
}

void free_history_release(struct free_history *history)
{
    FREE_HISTORY_EACH (freed, history)
        free(freed->stack);
    for (size_t list = 0; list < FREED_LISTS; list++)
        VEC_FREE(&history->freed[list].places);
    map_clear(&history->place_by_address);
    map_clear(&history->calls[0]);
    map_clear(&history->calls[1]);
    trail_clear(&history->strays, 0);
    trail_clear(&history->dropped, 0);
    VEC_FREE(&history->mappings);
}

/* ---- Freed blocks */

static void drop(struct free_history *history, const struct freed_block *freed)
{
    if (free_history_block_at(history, freed->block.address) == freed)
        map_remove(&history->place_by_address, freed->block.address, NULL);
    if (freed->block.size < HISTORY_LARGE_SIZE)
        trail_add(&history->dropped, freed->block.address, freed->order);
    else
        history->large_from = max_u64(history->large_from, freed->order);
}

/* Makes the next place of a list that of the address, and forgets the block that was in it. */
static struct freed_block *take_place(struct free_history *history, enum freed_list list,
                                      uint64_t address)
{
    struct freed_ring *ring = &history->freed[list];
    if (ring->places.count < CAPACITIES[list])
        VEC_PUSH(&ring->places, {0});
    struct place place = {list, (uint32_t)ring->next};
    ring->next = ring->next + 1 < CAPACITIES[list] ? ring->next + 1 : 0;
    struct freed_block *oldest = &ring->places.items[place.index];
    if (oldest->block.id)
        drop(history, oldest);
    if (address)
        *(struct place *)map_insert(&history->place_by_address, address) = place;
    if (oldest->stack)
        oldest->stack->copy_size = oldest->stack->depth = 0;
    return oldest;
}

struct freed_block *free_history_add_block(struct free_history *history,
                                           const struct placed_block *block, uint64_t order)
{
    enum freed_list list = block->size >= HISTORY_LARGE_SIZE ? FREED_LARGE : FREED_SMALL;
    struct freed_block *freed = take_place(history, list, block->address);
    freed->block = *block;
    freed->order = order;
    freed->entry = freed->later_frees = freed->walk.depth = 0;
    return freed;
}

struct freed_block *free_history_block_at(const struct free_history *history, uint64_t address)
{
    const struct place *place = address ? map_find(&history->place_by_address, address) : NULL;
    return place ? &history->freed[place->list].places.items[place->index] : NULL;
}

void free_history_suspect(struct free_history *history, uint64_t address)
{
    const struct place *place = map_find(&history->place_by_address, address);
    if (!place || place->list == FREED_SUSPECTS)
        return;
    struct freed_block *from = free_history_block_at(history, address);
    struct freed_block *to = take_place(history, FREED_SUSPECTS, address);
    struct freeing_stack *spare = to->stack;
    *to = *from;
    *from = (struct freed_block){.stack = spare};
}

/* ---- Calls */

void free_history_add_call(struct free_history *history, uint64_t sp, const struct free_call *call)
{
    if (history->calls[0].count == CALLS_PER_MAP) {
        map_clear(&history->calls[1]);
        history->calls[1] = history->calls[0];
        history->calls[0] = MAP_OF(struct free_call);
    }
    *(struct free_call *)map_insert(&history->calls[0], sp) = *call;
}

const struct free_call *free_history_call_at(const struct free_history *history, uint64_t sp)
{
    const struct free_call *call = sp ? map_find(&history->calls[0], sp) : NULL;
    return call || !sp ? call : map_find(&history->calls[1], sp);
}

/* ---- Signs that an address was handed out again */

void free_history_add_mapping(struct free_history *history, struct mapping_change change)
{
    if (history->mappings.count < HISTORY_MAPPINGS)
        VEC_PUSH(&history->mappings, {0});
    struct mapping_change *oldest = &history->mappings.items[history->next_mapping];
    history->next_mapping = (history->next_mapping + 1) % HISTORY_MAPPINGS;
    history->mappings_from = max_u64(history->mappings_from, oldest->order);
    *oldest = change;
}

bool free_history_may_have_lost(const struct free_history *history, uint64_t address,
                                uint64_t order)
{
    return history->large_from > order ||
           trail_has(&history->dropped, minus_u64(address, HISTORY_LARGE_SIZE), address, order);
}

void free_history_lose(struct free_history *history, uint64_t order)
{
    map_clear(&history->calls[0]);
    map_clear(&history->calls[1]);
    trail_clear(&history->strays, order);
    history->mappings_from = history->calls_from = order;
}
