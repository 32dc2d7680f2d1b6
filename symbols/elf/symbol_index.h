/* Maps an address to the symbol that covers it. A zeroed struct is an empty index. */
#pragma once

#include "symbols/elf/symbol_table.h"

/* So many look-ups scan the tables, which takes no memory. The next one sorts the symbols. */
#define SYMBOL_INDEX_SCANS 64

struct symbol_index {
    struct symbol_table tables[TABLE_COUNT]; /* the caller's to set, before any look-up */
    unsigned scans;
    bool is_sorted;
    struct range_index by_address;
    VEC(const char *) names;
};

void symbol_index_release(struct symbol_index *index);

/* Makes one pass over the tables, and keeps only the symbols that cover one of these sorted
 * addresses; all of them if `addresses` is NULL. Call it before any look-up, or not at all. */
void symbol_index_sort_for(struct symbol_index *index, const uint64_t *addresses, size_t count);

/* Whether the tables name no code at all. */
bool symbol_index_is_empty(const struct symbol_index *index);

/* The preferred name of the function at an address, perhaps with an @VERSION suffix; or NULL. An
 * address beyond a symbol's size gets no name, because in a stripped file the nearest symbol is
 * usually another function. */
const char *symbol_index_find(struct symbol_index *index, uint64_t address);
