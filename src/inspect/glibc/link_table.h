/* A copy of the links of all chunks that may be in a fastbin. A program that destroys a large hash
 * table leaves a list of millions in random order, and each step along it would be a system
 * call. */
#pragma once

#include "base/map.h"
#include "inspect/glibc/arenas.h"
#include "procfs/kernel_pointers.h"

/* All zeros is an empty table. */
struct link_table {
    struct map pages;
    word_list links;
};

/* Reads the whole heap. The table is left incomplete if memory is short. */
void link_table_fill(struct link_table *table, struct subject *subject, const struct arenas *arenas,
                     bool links_are_protected);

/* The link of a chunk of this size, or 0 if the table does not have it. */
uint64_t link_table_find(const struct link_table *table, uint64_t chunk, uint64_t size);

void link_table_release(struct link_table *table);
