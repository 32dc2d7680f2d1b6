/* Finds jemalloc's tcaches. A block in one is free to the program, but in use to its slab. */
#pragma once

#include "inspect/jemalloc/base_blocks.h"
#include "inspect/jemalloc/layout.h"

/* Both are sorted. */
struct thread_caches {
    word_list hidden;  /* the cached blocks, and an address in each block of stacks */
    range_list memory; /* the bins and their stacks, which keep stale pointers too */
};

struct thread_caches thread_caches_read(struct subject *subject,
                                        const struct jemalloc_layout *layout,
                                        const struct base_blocks *base);
void thread_caches_release(struct thread_caches *caches);
