/* Follows the chunks of one region of an arena from header to header. */
#pragma once

#include "inspect/glibc/cached_chunks.h"
#include "inspect/walker.h"

/* The state that lasts from one region to the next. Set the first three fields. */
struct region_walker {
    struct heap_walk *walk;
    struct window window;
    const struct cached_chunks *cached;
    uint64_t page_key; /* of the latest chunk */
    const struct cached_page *page;
};

/* Adds the region's blocks and figures to the walk. Regions must come in order of address. A heap
 * that has grown meanwhile is followed, but no farther than `limit`. */
void region_walk(struct region_walker *walker, const struct region *region, uint64_t limit);
