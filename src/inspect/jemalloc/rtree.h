/* jemalloc's radix tree, which maps a page to its extent. It has an element for the first and the
 * last page of every extent, and for every page of a slab. */
#pragma once

#include "inspect/jemalloc/edata.h"
#include "inspect/subject.h"

/* Only builds for 48-bit addresses are recognized. */
#define RTREE_KEY_BITS 48
#define RTREE_KEYS ((struct range){0, UINT64_C(1) << RTREE_KEY_BITS})

struct rtree_leaf {
    uint64_t first_page;
    struct range elements;
};

struct rtree {
    struct subject *subject;
    unsigned lg_page;
    struct range root;
    VEC(struct rtree_leaf) leaves; /* in order of `first_page` */
    range_list other_metadata;     /* the base blocks less the leaves */
    size_t strays;                 /* words of the root that point to no leaf */
    size_t orphans;                /* extents in leaves that the root does not point to */
};

/* Consecutive elements, empty ones aside, that name the same edata: one extent, unless the tree is
 * changing or damaged. */
struct rtree_run {
    struct range pages;
    uint64_t edata;
    unsigned size_class; /* jemalloc's szind; like `is_slab`, it may outlast the extent's use */
    bool is_slab;
    bool is_free; /* only from 5.3 does an element tell */
};

/* Searches the modules' data for the root of a build with that page size. If a process has several
 * copies of jemalloc, it gives the tree of the largest heap. */
bool rtree_find(struct subject *subject, const range_list *base_blocks, unsigned lg_page,
                struct rtree *tree);
void rtree_release(struct rtree *tree);

static inline uint64_t rtree_page_size(const struct rtree *tree)
{
    return UINT64_C(1) << tree->lg_page;
}

/* The address of the page's edata, or 0. */
uint64_t rtree_lookup(const struct rtree *tree, uint64_t page);

/* Visits the runs among some pages in order, until `visit` returns false. */
void rtree_scan(const struct rtree *tree, struct range pages,
                bool (*visit)(void *context, const struct rtree_run *run), void *context);

/* An estimate of the bytes of heap that a scan misses, since leaves are lost or swapped out. */
uint64_t rtree_missed_bytes(const struct rtree *tree);
