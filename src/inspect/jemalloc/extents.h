/* Goes through jemalloc's extents in order of address, and lists their blocks. */
#pragma once

#include "inspect/jemalloc/layout.h"
#include "inspect/walker.h"

/* Fills the map's areas and figures. A block that holds one of the sorted `hidden` addresses counts
 * as allocated, but is not listed. */
void extents_walk(struct heap_walk *walk, const struct rtree *tree,
                  const struct jemalloc_layout *layout, const word_list *hidden);
