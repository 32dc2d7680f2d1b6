/* jemalloc's descriptor of an extent, a run of pages that is free, one large block, or a slab of
 * small ones. It is called edata_t from version 5.3, and extent_t before. */
#pragma once

#include "base/common.h"

/* Only builds with 4 KiB pages and 48-bit addresses are recognized. */
#define JEMALLOC_PAGE UINT64_C(4096)

#define EDATA_ALIGNMENT 64
#define EDATA_ARENA_MASK 0xfff /* of `bits`; all ones stands for no arena */
#define SLAB_MAX_REGIONS 512

struct edata {
    uint64_t bits;
    uint64_t address; /* a large block may start anywhere in the extent's first page */
    uint64_t size;    /* the bits below a page are a serial number */
    uint64_t links[5];
    uint64_t free_regions[SLAB_MAX_REGIONS / 64]; /* a slab's bitmap */
};

static inline struct range edata_pages(const struct edata *edata)
{
    uint64_t start = align_down(edata->address, JEMALLOC_PAGE);
    return (struct range){start, start + align_down(edata->size, JEMALLOC_PAGE)};
}
