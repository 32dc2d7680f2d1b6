/* Reads every block once, for its kind and its pointers. */
#pragma once

#include "inspect/graph/graph.h"
#include "inspect/walker.h"

/* The graph has its indexed blocks. Every block gets into the census, even if the work is cut
 * short or memory runs out; the rest of the graph is of no use then. */
void edges_read(struct graph *graph, struct subject *subject, const struct heap_map *map,
                struct kinds *kinds, struct census *census);
