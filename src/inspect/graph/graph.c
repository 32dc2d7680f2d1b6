#include "inspect/graph/graph.h"

#define MOST_NODE_EDGES 64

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
    *graph = (struct graph){.blocks = EMPTY_BLOCK_LIST};
}
