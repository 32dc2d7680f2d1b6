#include "probe/frees/lookup.h"

#include "base/page.h"
#include "probe/frees/frees.h"

/* An overflow faults at the first page that is not mapped. So "just past" a block is as far as its
 * own size, within these bounds. */
#define LEAST_REACH 64
#define MOST_REACH (page_size() + LEAST_REACH)

/* What an allocator may add to a block that has a mapping of its own: a header, and the rest of a
 * page. */
#define MAPPING_OVERHEAD (2 * page_size())

struct candidate {
    struct placed_block block; /* its id is 0 if there is none */
    struct freed_block *freed; /* NULL if it was in use */
};

struct search {
    uint64_t address;
    uint64_t order;       /* later events are ignored: other threads ran on after the bug */
    bool is_newly_mapped; /* the address was unmapped, so a block that holds it now came later */
    struct candidate holding, before;
};

static uint64_t end_of(const struct placed_block *block)
{
    return block->address + block->size;
}

/* Of the blocks that have held an address, the latest is the one that counts. */
static void consider(struct search *search, struct candidate candidate)
{
    const struct placed_block *block = &candidate.block, *before = &search->before.block;
    if (!block->id || block->id > search->order || search->address < block->address)
        return;
    uint64_t offset = search->address - block->address;
    if (offset < max_u64(block->size, 1)) {
        if (block->id > search->holding.block.id && (candidate.freed || !search->is_newly_mapped))
            search->holding = candidate;
        return;
    }
    if (offset - block->size >= min_u64(max_u64(block->size, LEAST_REACH), MOST_REACH))
        return;
    bool overlaps = block->address < end_of(before) && before->address < end_of(block);
    if (!before->id || (overlaps ? block->id > before->id : end_of(block) > end_of(before)))
        search->before = candidate;
}

static void consider_live(void *search, const struct placed_block *block)
{
    consider(search, (struct candidate){.block = *block});
}

static void search_blocks(struct probe *probe, struct search *search)
{
    heap_visit_blocks(probe->heap, consider_live, search);
    FREE_HISTORY_EACH (freed, &probe->frees)
        consider(search,
                 (struct candidate){freed->block, freed->order <= search->order ? freed : NULL});
}

static struct crash_block result_of(struct probe *probe, const struct candidate *found)
{
    if (!found->block.id)
        return (struct crash_block){.place = CRASH_PLACE_NO_BLOCK};
    return (struct crash_block){found->freed ? CRASH_PLACE_FREED_BLOCK : CRASH_PLACE_LIVE_BLOCK,
                                found->block.address, found->block.size, found->block.stack,
                                found->freed ? freed_block_unwind(found->freed, probe)
                                             : (struct stack_trace){0}};
}

/* ---- Whether a freed block's address was handed out again */

enum reuse {
    REUSE_NONE,
    REUSE_POSSIBLE,
    REUSE_CERTAIN,
};

/* A block that had a mapping of its own can only be replaced by way of a new mapping. */
static enum reuse reuse_by_mappings(const struct probe *probe, const struct search *search,
                                    const struct placed_block *block)
{
    bool had_own_mapping = false;
    VEC_EACH (change, &probe->frees.mappings) {
        if (change->order < block->id || change->order > search->order)
            continue;
        if (range_has(change->mapped, search->address))
            return REUSE_CERTAIN;
        had_own_mapping |= range_has(change->unmapped, block->address) &&
                           range_size(change->unmapped) <= block->size + MAPPING_OVERHEAD;
    }
    return had_own_mapping && probe->frees.mappings_from < block->id ? REUSE_NONE : REUSE_POSSIBLE;
}

static enum reuse reuse_before_fault(const struct probe *probe, const struct search *search,
                                     const struct freed_block *freed)
{
    enum reuse reuse = reuse_by_mappings(probe, search, &freed->block);
    if (reuse == REUSE_CERTAIN)
        return reuse;
    /* Memory that is mapped, and yet faults, is the freed block's only if the allocator has
     * protected it. The loader's mappings pass no hook. */
    const struct mapping *mapping = maps_find(probe_mappings(probe), search->address);
    if (!probe->frees.fault.was_unmapped &&
        (reuse == REUSE_NONE || !mapping || mapping->inode || !probe_has_armed(probe, ROLE_MAP)))
        return REUSE_CERTAIN;
    if (reuse == REUSE_NONE)
        return reuse;

    /* A later block would have been freed too, and one without a sample is smaller than the rate.
     */
    uint64_t lowest = minus_u64(search->address, heap_coarsest_rate(probe->heap));
    bool knows_later_blocks =
        heap_has_every_block(probe->heap) ||
        (frees_are_all_reported(probe) &&
         !trail_has(&probe->frees.strays, lowest, search->address, freed->order));
    return knows_later_blocks &&
                   !free_history_may_have_lost(&probe->frees, search->address, freed->order)
               ? REUSE_NONE
               : REUSE_POSSIBLE;
}

/* If this call is the only free of the address since the block's own, no later block there has been
 * freed. So if the allocator takes the pointer for a free block's, it is that block's. */
static enum reuse reuse_before_call(const struct probe *probe, const struct search *search,
                                    const struct fatal_call *call, bool was_free)
{
    const struct freed_block *freed = search->holding.freed;
    bool was_latest = call->report && call->pointer == freed->block.address && freed->later_frees;
    if (was_latest && was_free && freed->later_frees == 1 && probe->frees.calls_from < freed->order)
        return REUSE_NONE;
    return heap_has_every_block(probe->heap) &&
                   (was_latest ||
                    !free_history_may_have_lost(&probe->frees, search->address, freed->order))
               ? REUSE_NONE
               : REUSE_POSSIBLE;
}

/* ---- Look-ups */

void lookup_prepare(struct probe *probe, pid_t tid)
{
    const struct throttle *throttle = probe->rate_control.throttle;
    probe->ops->poll(probe, tid);
    heap_note_poll(probe->heap, throttle->rate, throttle_call_rate(throttle));
}

/* The blocks of --alloc mmap lose parts of themselves, so the heap does not know their bounds. */
static bool knows_bounds(const struct probe *probe)
{
    return !probe->mapped_blocks;
}

struct crash_block lookup_fault(struct probe *probe, uint64_t address)
{
    const struct fault *fault = &probe->frees.fault;
    if (!knows_bounds(probe) || fault->address != address)
        return (struct crash_block){.place = CRASH_PLACE_NONE};
    struct search search = {address, fault->order,
                            .is_newly_mapped =
                                fault->was_unmapped && maps_find(probe_mappings(probe), address)};
    search_blocks(probe, &search);

    const struct candidate *holding = &search.holding, *before = &search.before;
    bool was_replaced = holding->freed && before->block.id > holding->block.id &&
                        end_of(&before->block) > holding->block.address;
    enum reuse reuse = !holding->block.id || was_replaced ? REUSE_CERTAIN
                       : holding->freed ? reuse_before_fault(probe, &search, holding->freed)
                                        : REUSE_NONE;
    if (reuse == REUSE_NONE)
        return result_of(probe, holding);
    if (before->block.id &&
        (!before->freed || reuse_before_fault(probe, &search, before->freed) == REUSE_NONE))
        return result_of(probe, before);
    return (struct crash_block){.place = reuse == REUSE_POSSIBLE ? CRASH_PLACE_IN_DOUBT
                                                                 : CRASH_PLACE_NO_BLOCK};
}

struct crash_block lookup_pointer(struct probe *probe, const struct fatal_call *call, bool was_free)
{
    if (!knows_bounds(probe))
        return (struct crash_block){.place = CRASH_PLACE_NONE};
    if (call->report && call->report->block.id)
        return result_of(probe, &(struct candidate){.block = call->report->block});
    struct search search = {call->pointer,
                            .order = call->report ? call->report->order : UINT64_MAX};
    search_blocks(probe, &search);
    if (search.holding.freed && reuse_before_call(probe, &search, call, was_free) != REUSE_NONE)
        return (struct crash_block){.place = CRASH_PLACE_IN_DOUBT};
    return result_of(probe, &search.holding);
}

bool lookup_is_sampled(const struct probe *probe)
{
    return !probe_keeps_freeing_stacks(probe);
}
