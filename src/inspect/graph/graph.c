#include "inspect/graph/graph.h"

#include <sys/mman.h>

#include "base/page.h"

#define MOST_NODE_EDGES 64
#define SMALLEST_HUGE_ARRAY (UINT64_C(4) << 20)

void graph_weaken_block(struct graph *graph, block_id block)
{
    for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1]; edge++)
        graph->edges.items[edge] |= WEAK_EDGE;
}

bool graph_points_to(const struct graph *graph, block_id from, block_id to)
{
    uint32_t first = graph->first_edge[from], after = graph->first_edge[from + 1];
    for (uint32_t edge = first; edge < after && after - first <= MOST_NODE_EDGES; edge++) {
        if ((graph->edges.items[edge] & ~WEAK_EDGE) == to)
            return true;
    }
    return false;
}

void graph_spread(const struct graph *graph, uint8_t *states, block_id *queue, size_t length,
                  uint8_t from, uint8_t to)
{
    for (size_t next = 0; next < length; next++) {
        graph_prefetch(graph, queue, next, length);
        GRAPH_EACH_TARGET (target, graph, queue[next]) {
            if (states[target] == from) {
                states[target] = to;
                queue[length++] = target;
            }
        }
    }
}

/* These arrays are used at random, and huge pages spare most of the misses of the TLB. */
void *graph_new_array(const struct graph *graph, size_t item_size)
{
    size_t count = (size_t)graph_size(graph) + 1;
    char *items = xzalloc(count, item_size);
    size_t skipped = -(uintptr_t)items % page_size();
    if (count * item_size >= SMALLEST_HUGE_ARRAY)
        madvise(items + skipped, align_down(count * item_size - skipped, page_size()),
                MADV_HUGEPAGE);
    return items;
}

void graph_release(struct graph *graph)
{
    block_list_release(&graph->blocks);
    address_filter_release(&graph->filter);
    free(graph->kinds);
    free(graph->patterns);
    free(graph->padding);
    free(graph->hashes);
    free(graph->first_edge);
    VEC_FREE(&graph->edges);
    VEC_FREE(&graph->roots);
    VEC_FREE(&graph->weak_roots);
    VEC_FREE(&graph->stdio_buffers);
    VEC_FREE(&graph->vectors);
    *graph = (struct graph){.blocks = EMPTY_BLOCK_LIST};
}
