/* jemalloc's descriptor of an extent, a run of pages that is free, one large block, or a slab of
 * small ones. It is called edata_t from version 5.3, and extent_t before. The size of a
 * page is chosen when jemalloc is built, and may be larger than the kernel's. */
#pragma once

#include "base/common.h"

#define EDATA_ALIGNMENT 64
#define EDATA_ARENA_MASK 0xfff /* of `bits`; all ones stands for no arena */
#define SMALLEST_REGION 8

struct edata {
    uint64_t bits;
    uint64_t address; /* a large block may start anywhere in the extent's first page */
    uint64_t size;    /* the bits below a page are a serial number */
    uint64_t links[5];
    uint64_t free_regions[]; /* a slab's bitmap; with large pages, a summary of it follows */
};

static inline uint64_t slab_max_regions(uint64_t page_size)
{
    return page_size / SMALLEST_REGION;
}

/* With the bitmap. */
static inline size_t edata_size(uint64_t page_size)
{
    return sizeof(struct edata) + slab_max_regions(page_size) / 64 * sizeof(uint64_t);
}

static inline struct range edata_pages(const struct edata *edata, uint64_t page_size)
{
    uint64_t start = align_down(edata->address, page_size);
    return (struct range){start, start + align_down(edata->size, page_size)};
}
