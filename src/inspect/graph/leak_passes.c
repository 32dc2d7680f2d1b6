#include "inspect/graph/leak_passes.h"

#include "base/clock.h"

#define HASH_BITS 16
#define AGREEING_PASSES 3
/* Where pointers are seen to move, a pass misses a given block up to one time in four, and the last
 * false candidate would outlive two more passes too often. Quick passes are repeated as often. */
#define AGREEING_PASSES_IF_BUSY 10
/* In a busy heap, a stale pointer in a new block acquits a few real leaks in every pass. So passes
 * agree if they lose no more than one candidate in so many. False ones are lost much faster. */
#define CANDIDATES_PER_ACQUITTAL 100
#define QUICK_PASS (50 * MILLISECOND)

static void mark_held(const struct graph *graph, uint8_t *states, block_id *queue)
{
    size_t length = 0;
    VEC_EACH (root, &graph->roots) {
        states[root->block] = BLOCK_HELD;
        queue[length++] = root->block;
    }
    graph_spread(graph, states, queue, length, BLOCK_UNREACHED, BLOCK_HELD);
}

static uint64_t candidate_of(const struct graph *graph, block_id block)
{
    return block_address(&graph->blocks, block) << HASH_BITS | graph->hashes[block];
}

/* What such a block points to is in use as well. */
static void mark_acquitted(const struct leak_passes *passes, const struct graph *graph,
                           bool only_sampled, uint8_t *states, block_id *queue)
{
    size_t length = 0, next = 0;
    for (block_id block = 0; block < graph_size(graph); block++) {
        if (states[block] != BLOCK_UNREACHED)
            continue;
        uint64_t wanted = candidate_of(graph, block);
        while (next < passes->candidates.count && passes->candidates.items[next] < wanted)
            next++;
        bool is_candidate =
            next < passes->candidates.count && passes->candidates.items[next] == wanted;
        if ((passes->count && !is_candidate) || (only_sampled && !graph_is_sampled(graph, block))) {
            states[block] = BLOCK_ACQUITTED;
            queue[length++] = block;
        }
    }
    graph_spread(graph, states, queue, length, BLOCK_UNREACHED, BLOCK_ACQUITTED);
}

uint8_t *leak_passes_add(struct leak_passes *passes, const struct graph *graph, bool only_sampled)
{
    uint8_t *states = graph_new_array(graph, sizeof *states);
    block_id *queue = graph_new_array(graph, sizeof *queue);
    mark_held(graph, states, queue);
    if (passes->count || only_sampled)
        mark_acquitted(passes, graph, only_sampled, states, queue);
    free(queue);

    size_t before = passes->candidates.count;
    passes->candidates.count = 0;
    for (block_id block = 0; block < graph_size(graph); block++) {
        if (states[block] == BLOCK_UNREACHED) {
            states[block] = BLOCK_LEAKED;
            VEC_PUSH(&passes->candidates, candidate_of(graph, block));
        }
    }
    size_t acquitted = passes->count ? before - passes->candidates.count : 0;
    bool agrees = passes->count && acquitted <= before / CANDIDATES_PER_ACQUITTAL;
    passes->has_acquitted |= acquitted > 0;
    passes->is_unchanged = passes->count && !acquitted;
    passes->agreeing = agrees ? passes->agreeing + 1 : 1;
    passes->count++;
    return states;
}

unsigned leak_passes_still_needed(const struct leak_passes *passes, uint64_t duration)
{
    bool wants_more = passes->has_acquitted || duration < QUICK_PASS;
    unsigned wanted = wants_more ? AGREEING_PASSES_IF_BUSY : AGREEING_PASSES;
    return passes->candidates.count ? (unsigned)minus_u64(wanted, passes->agreeing) : 0;
}
