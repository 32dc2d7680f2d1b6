/* Where a process's allocator and its threads' stacks are, from one walk. All zeros is nothing
 * known. */
#pragma once

#include "base/map.h"
#include "base/range_list.h"

#define SMALL_SIZES 512

struct heap_layout {
    bool has_stacks;
    range_list stacks; /* with their TLS and control blocks */

    bool has_heap;                 /* nearly all of it was read */
    uint64_t unread;               /* bytes */
    range_list areas, bookkeeping; /* as in struct heap_map */
    uint64_t free_bytes;           /* resident in the areas, and in no block */

    /* How many blocks have each usable size: by an eighth of it, or else by the size itself. */
    uint64_t small_blocks[SMALL_SIZES];
    struct map large_blocks;
    uint64_t ended_at;
};

/* A visitor for heap_reading_take(), whose context is the layout. */
void heap_layout_add_block(void *context, uint64_t address, uint64_t size);

void heap_layout_release(struct heap_layout *layout);
