/* Finds the pointers to blocks that lie outside the heap. In order of precedence they are in global
 * variables; in the threads' TLS, registers and stacks; in other mappings; and in the kernel and
 * the allocator. The allocator's bookkeeping, the profiler's mappings and the dead parts of stacks
 * hold nothing. */
#pragma once

#include "inspect/graph/graph.h"
#include "inspect/walker.h"

/* For a thread whose id is not known. */
#define UNKNOWN_THREAD 0

void roots_read(struct graph *graph, struct subject *subject, const struct heap_map *map,
                const struct module_images *images);
