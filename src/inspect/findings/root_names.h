/* Groups the root pointers into holders, and names those. */
#pragma once

#include "inspect/graph/forest.h"
#include "output/memory_account.h"

/* Adds the holders to the findings, the largest first, with their counts. Returns the index of the
 * holder of each root pointer that holds anything, for the caller to free. */
uint32_t *root_names_assign(const struct graph *graph, const struct forest *forest,
                            struct module_images *images, const struct maps *maps,
                            enum heap_allocator allocator, struct heap_findings *findings);
