#include "inspect/graph/graph.h"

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
