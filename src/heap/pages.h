/* A growable array that is cheap to copy: a copy shares its pages, and a page is copied when it is
 * first written. Each copy belongs to one thread at a time, but copies may be in different ones. */
#pragma once

#include "base/vec.h"

struct page;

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

/* The result of either lasts until the array is next appended to, written or shared. */
const void *pages_read(const struct pages *pages, size_t index);
void *pages_write(struct pages *pages, size_t index);
