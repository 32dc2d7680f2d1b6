/* What differs between versions and builds of jemalloc 5, and what an edata means in each. */
#pragma once

#include "inspect/jemalloc/rtree.h"

struct jemalloc_layout {
    unsigned lg_quantum; /* 4; or 3, as redis builds it */
    bool is_5_3;         /* or later; otherwise 5.1 or 5.2 */
    bool pads_large;     /* a large block has one more page, by which its start is randomized */
    uint64_t page_size;
};

enum extent_kind {
    EXTENT_DAMAGED,
    EXTENT_FREE,
    EXTENT_SLAB,
    EXTENT_LARGE,
};

struct extent_contents {
    enum extent_kind kind;
    uint64_t block_size;
    unsigned regions;  /* of a slab */
    struct range area; /* the extent's pages, or the huge pages that it was cut from */
};

/* Picks the layout that explains a sample of the extents best. False if none explains most. */
bool layout_infer(const struct rtree *tree, struct jemalloc_layout *layout);

/* `run` gives the size class by the rtree, which is checked against that in the edata. */
struct extent_contents layout_decode(const struct jemalloc_layout *layout,
                                     const struct rtree_run *run, const struct edata *edata);

/* The number of size classes whose blocks lie in slabs. */
unsigned layout_small_classes(const struct jemalloc_layout *layout);
