/* A growable array that is cheap to copy: a copy shares its pages, and a page is copied when it is
 * first written. Each copy belongs to one thread at a time, but copies may be in different ones. */
#pragma once

#include <stdatomic.h>

#include "base/vec.h"

#define ITEMS_PER_PAGE 64

struct page {
    _Atomic size_t owners;
    size_t capacity; /* the first page grows by doubling, since most heaps are small */
    char items[];
};

/* All zeros but for `item_size` is an empty array. */
struct pages {
    size_t item_size, count;
    VEC(struct page *) list;
};

#define PAGES_OF(type) ((struct pages){.item_size = sizeof(type)})

struct pages pages_share(const struct pages *pages);

/* Empties the array, which stays usable. */
void pages_clear(struct pages *pages);

/* Appends an item of all zeros, and returns its index. */
size_t pages_append(struct pages *pages);

/* Gives the array its own copy of the item's page. */
void pages_unshare(struct pages *pages, size_t index);

/* The result of either lasts until the array is next appended to, written or shared. */
static inline const void *pages_read(const struct pages *pages, size_t index)
{
    return pages->list.items[index / ITEMS_PER_PAGE]->items +
           index % ITEMS_PER_PAGE * pages->item_size;
}

static inline void *pages_write(struct pages *pages, size_t index)
{
    if (pages->list.items[index / ITEMS_PER_PAGE]->owners > 1)
        pages_unshare(pages, index);
    return (void *)pages_read(pages, index);
}
