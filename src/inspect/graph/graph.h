/* The blocks of a heap and the pointers between them, as one pass found them.
 *
 * A pointer is weak if it is more likely a leftover than a reference: one stale pointer would
 * otherwise hide a whole leaked container. A block that only weak pointers reach is doubtful. */
#pragma once

#include "inspect/census.h"
#include "inspect/graph/block_list.h"

/* In an edge, beside the block_id of its target. */
#define WEAK_EDGE (UINT32_C(1) << 31)

/* The most that the graph and the work on it take for each block, and for each pointer. */
#define GRAPH_BYTES_PER_BLOCK 32
#define GRAPH_BYTES_PER_EDGE 4

#define PATTERN_WORDS 6
/* In a pattern: the block is a C++ object, and its last word is no base class's vtable pointer. */
#define ENDS_WITH_MEMBER 0x80
#define PREFETCH_DISTANCE ((size_t)12)

struct root_pointer {
    uint64_t source; /* where it is stored; for a thread's stack or TLS, the thread's id */
    block_id block;
    uint8_t type; /* enum root_type */
};

struct vector {
    block_id array;
    uint32_t elements, capacity; /* in words */
};

struct graph {
    struct block_list blocks;
    struct address_filter filter;
    bool has_glibc_blocks;

    /* By block. */
    kind_id *kinds;
    uint8_t *patterns;    /* a bit for each of the first PATTERN_WORDS that is a pointer */
    uint8_t *padding;     /* 0 if it is not sampled, or else see graph_padding(); may be NULL */
    uint16_t *hashes;     /* of the contents */
    uint32_t *first_edge; /* it has one more item than there are blocks */

    VEC(uint32_t) edges;
    /* At most one for each block, in order of precedence: see roots.h. */
    VEC(struct root_pointer) roots;
    VEC(struct root_pointer) weak_roots;
    VEC(block_id) stdio_buffers;
    VEC(struct vector) vectors;
    uint64_t spare_memory; /* how much more the edges and the roots may take */
    bool lacks_memory;
};

static inline block_id graph_size(const struct graph *graph)
{
    return (block_id)graph->blocks.packed.count;
}

static inline bool graph_is_sampled(const struct graph *graph, block_id block)
{
    return graph->padding && graph->padding[block];
}

/* The bytes past the size that was asked for, as far as they are known. */
static inline unsigned graph_padding(const struct graph *graph, block_id block)
{
    return graph_is_sampled(graph, block) ? graph->padding[block] - 1U : 0;
}

/* A bit for each block. The caller frees it. */
static inline uint8_t *block_set_create(const struct graph *graph)
{
    return xzalloc(graph_size(graph) / 8 + 1, 1);
}

static inline void block_set_add(uint8_t *set, block_id block)
{
    set[block / 8] |= (uint8_t)(1U << block % 8);
}

static inline bool block_set_has(const uint8_t *set, block_id block)
{
    return set[block / 8] >> block % 8 & 1;
}

/* Takes memory from the spare. False if there is not enough, which is then noted. */
static inline bool graph_take_memory(struct graph *graph, uint64_t bytes)
{
    graph->lacks_memory |= bytes > graph->spare_memory;
    graph->spare_memory = minus_u64(graph->spare_memory, bytes);
    return !graph->lacks_memory;
}

/* Whether the address is that of the glibc chunk after the block, whose first word the block has
 * the use of. A chunk that was free once is full of such addresses. */
static inline bool graph_is_next_chunk(const struct graph *graph, block_id block, uint64_t address)
{
    uint64_t size = block_size(&graph->blocks, block);
    return graph->has_glibc_blocks && size % 16 == 8 && size > 8 &&
           address == block_address(&graph->blocks, block) + size - 8;
}

/* Runs with `target` as each block that a strong pointer in `block` points to. */
#define GRAPH_EACH_TARGET(target, graph, block)                                                    \
    for (uint32_t edge_ = (graph)->first_edge[block], target;                                      \
         edge_ < (graph)->first_edge[(block) + 1] && (target = (graph)->edges.items[edge_], true); \
         edge_++)                                                                                  \
        if (!(target & WEAK_EDGE))

/* For a breadth-first search that is at `queue[next]`: fetches what it will need soon. GCC drops
 * the calls to a function that only prefetches, unless it is inlined first. */
static ALWAYS_INLINE void graph_prefetch(const struct graph *graph, const block_id *queue,
                                         size_t next, size_t length)
{
    if (next + 3 * PREFETCH_DISTANCE < length) {
        __builtin_prefetch(&graph->first_edge[queue[next + 3 * PREFETCH_DISTANCE]]);
        __builtin_prefetch(graph->edges.items +
                           graph->first_edge[queue[next + 2 * PREFETCH_DISTANCE]]);
    }
}

/* Makes every pointer in the block weak. */
void graph_weaken_block(struct graph *graph, block_id block);

/* Whether a small block has any pointer to the other, weak or not. A large one is not searched. */
bool graph_points_to(const struct graph *graph, block_id from, block_id to);

/* Of the blocks in state `from`, puts all that the queued ones reach in state `to`. The queue has
 * room for every block. */
void graph_spread(const struct graph *graph, uint8_t *states, block_id *queue, size_t length,
                  uint8_t from, uint8_t to);

/* A zeroed array with an item for each block, and one more. The caller frees it. */
void *graph_new_array(const struct graph *graph, size_t item_size);

void graph_release(struct graph *graph);
