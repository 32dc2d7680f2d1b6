/* The base blocks, from which jemalloc takes all its metadata: arenas, the descriptors of extents,
 * and the rtree's leaves. */
#pragma once

#include "inspect/walker.h"

/* All zeros is no blocks. */
struct base_blocks {
    range_list all;
    word_list first; /* the start of the first block of each base, which holds the base's arena */
};

/* Reads one header for each 2 MiB of resident memory, so it is a cheap test for jemalloc. */
void base_blocks_find(struct subject *subject, struct base_blocks *blocks);

/* Appends the pointers from `metadata`, a part of the base blocks, into the sorted `areas`. */
void base_blocks_read_pointers(struct subject *subject, const range_list *metadata,
                               uint64_t page_size, const range_list *areas, word_list *pointers);

void base_blocks_release(struct base_blocks *blocks);
