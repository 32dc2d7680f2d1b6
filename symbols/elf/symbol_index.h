/* Maps an address to the symbol that covers it. A zeroed struct is an empty index. */
#pragma once

#include "symbols/elf/symbol_table.h"

struct symbol_index {
    struct range_index by_address;
    VEC(const char *) names;
};

/* The index points into the tables' strings, so their files must outlive it. */
void symbol_index_build(struct symbol_index *index, const struct symbol_table *tables,
                        size_t count);
void symbol_index_release(struct symbol_index *index);

/* The preferred name of the function at an address, perhaps with an @VERSION suffix; or NULL. An
 * address beyond a symbol's size gets no name, because in a stripped file the nearest symbol is
 * usually another function. */
const char *symbol_index_find(const struct symbol_index *index, uint64_t address);
