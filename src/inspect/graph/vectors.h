/* Finds the arrays of C++ vectors of pointers. A vector is three pointers: to its array, to the end
 * of its elements, and to the end of the array. The spare capacity between the last two keeps
 * whatever was there before. */
#pragma once

#include "inspect/graph/graph.h"
#include "inspect/graph/pointer_scan.h"
#include "target/reader.h"

/* The last two pointers that a scan has found, and the blocks that they point into. */
struct vector_search {
    struct found_pointer begin, end;
    block_id begin_block, end_block;
};

/* Notes the array in the graph, if the pointers fit it. */
void vectors_try(struct graph *graph, const struct vector_search *search, uint64_t capacity_end);

/* Takes each pointer of a scan in turn. `block` may be NO_BLOCK. */
static inline void vectors_search(struct vector_search *search, struct graph *graph,
                                  struct found_pointer pointer, block_id block)
{
    if (search->begin_block == search->end_block && search->begin_block != NO_BLOCK &&
        pointer.at == search->begin.at + 2 * sizeof pointer.value)
        vectors_try(graph, search, pointer.value);
    *search = (struct vector_search){search->end, pointer, search->end_block, block};
}

/* Calls `take`, in their order, for the edges in spare capacity that lead to a kind of block that
 * few elements point to. A ring buffer or a cursor can look like a vector. So the capacity counts
 * as spare only if it has junk, and the elements have none. */
void vectors_find_strays(struct graph *graph, struct reader *reader, size_t kind_count,
                         void (*take)(void *context, uint32_t edge), void *context);
