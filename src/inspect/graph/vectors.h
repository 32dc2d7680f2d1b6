/* Finds the arrays of C++ vectors of pointers. A vector is three pointers: to its array, to the end
 * of its elements, and to the end of the array. The spare capacity between the last two keeps
 * whatever was there before. */
#pragma once

#include "inspect/graph/graph.h"
#include "inspect/graph/pointer_scan.h"

/* With fewer, the elements would say too little about what the vector may point to. */
#define FEWEST_VECTOR_ELEMENTS 16

/* The last two pointers that a scan has found. */
struct vector_search {
    struct found_pointer begin, end;
};

/* Notes the array in the graph, if the pointers fit a block. */
void vectors_try(struct graph *graph, uint64_t begin, uint64_t end, uint64_t capacity_end);

/* Takes each pointer of a scan in turn. */
static inline void vectors_search(struct vector_search *search, struct graph *graph,
                                  struct found_pointer pointer)
{
    uint64_t begin = search->begin.value, end = search->end.value;
    if (pointer.at == search->begin.at + 2 * sizeof begin &&
        begin + FEWEST_VECTOR_ELEMENTS * sizeof begin <= end && end < pointer.value)
        vectors_try(graph, begin, end, pointer.value);
    *search = (struct vector_search){search->end, pointer};
}

/* Calls `take`, in their order, for the edges in spare capacity that lead to a kind of block that
 * few elements point to. A ring buffer can look like a vector, but has the same kinds throughout.
 */
void vectors_find_strays(struct graph *graph, size_t kind_count,
                         void (*take)(void *context, uint32_t edge), void *context);
