#include "inspect/graph/vectors.h"

#include "inspect/word_search.h"

/* With fewer, the elements would say too little about what the vector may point to. */
#define FEWEST_VECTOR_ELEMENTS 16
#define ELEMENTS_PER_RARE_KIND 16

void vectors_try(struct graph *graph, const struct vector_search *search, uint64_t capacity_end)
{
    block_id array = search->begin_block;
    uint64_t begin = search->begin.value, end = search->end.value;
    if (end < begin + FEWEST_VECTOR_ELEMENTS * sizeof begin || end >= capacity_end ||
        block_address(&graph->blocks, array) != begin)
        return;
    uint64_t size = block_size(&graph->blocks, array), capacity = capacity_end - begin;
    if (capacity <= size && capacity > size / 2 && graph_take_memory(graph, sizeof(struct vector)))
        VEC_PUSH(&graph->vectors,
                 {array, (uint32_t)min_u64((end - begin) / sizeof begin, UINT32_MAX),
                  (uint32_t)min_u64(capacity / sizeof begin, UINT32_MAX)});
}

/* An old copy of a vector has fewer elements, so the longest comes first. */
static int compare_vectors(const void *left, const void *right)
{
    const struct vector *a = left, *b = right;
    return a->array != b->array ? compare_u64(a->array, b->array)
                                : compare_u64(b->elements, a->elements);
}

struct junk_search {
    const struct address_filter *filter;
    uint64_t first; /* the address of the first junk, or 0 */
};

static bool try_junk(void *context, uint64_t address, const uint64_t *words)
{
    struct junk_search *search = context;
    if (address_filter_is_junk(search->filter, words[0]))
        search->first = address;
    return !search->first;
}

static bool has_junk_only_past_elements(const struct graph *graph, struct reader *reader,
                                        const struct vector *vector)
{
    uint64_t begin = block_address(&graph->blocks, vector->array);
    struct range array = {begin, begin + vector->capacity * sizeof begin};
    struct junk_search search = {.filter = &graph->filter};
    word_search(reader, &(range_list){.items = &array, .count = 1}, try_junk, &search);
    return search.first >= begin + vector->elements * sizeof begin;
}

/* The elements that point to one kind of block, in the latest array that had an edge to it. */
struct tally {
    block_id array;
    uint32_t elements;
};

/* Edges are in order of offset. Where some elements are null, a part of the spare capacity passes
 * for elements. */
void vectors_find_strays(struct graph *graph, struct reader *reader, size_t kind_count,
                         void (*take)(void *context, uint32_t edge), void *context)
{
    if (!graph->vectors.count)
        return;
    qsort(graph->vectors.items, graph->vectors.count, sizeof(struct vector), compare_vectors);
    struct tally *by_kind = xzalloc(kind_count, sizeof *by_kind);
    VEC_EACH (vector, &graph->vectors) {
        if (vector > graph->vectors.items && vector[-1].array == vector->array)
            continue;
        uint32_t first = graph->first_edge[vector->array];
        bool has_strays = false;
        for (uint32_t edge = first; edge < graph->first_edge[vector->array + 1]; edge++) {
            struct tally *alike = &by_kind[graph->kinds[graph->edges.items[edge] & ~WEAK_EDGE]];
            if (alike->array != vector->array)
                *alike = (struct tally){vector->array, 0};
            if (edge - first < vector->elements) {
                alike->elements++;
            } else if (alike->elements <= vector->elements / ELEMENTS_PER_RARE_KIND) {
                has_strays = has_strays || has_junk_only_past_elements(graph, reader, vector);
                if (!has_strays)
                    break;
                take(context, edge);
            }
        }
    }
    free(by_kind);
}
