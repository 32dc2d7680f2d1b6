/* Reads one tcache: an array of bins, each with a stack of pointers to the blocks that it caches.
 * All the stacks lie in one block. */
#pragma once

#include "inspect/jemalloc/layout.h"

#define MAX_CACHE_BINS 128

struct cache_bins {
    struct range bins;   /* of the array */
    struct range stacks; /* without the unused part of the first, before 5.3 */
    unsigned count;
    struct range filled[MAX_CACHE_BINS]; /* the slots of each stack that hold a block */
};

/* False unless the bins of a tcache that is in use start at the address. */
bool cache_bins_read(struct reader *reader, const struct jemalloc_layout *layout,
                     const range_list *base_blocks, uint64_t address, struct cache_bins *bins);
