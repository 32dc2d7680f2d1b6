/* From an address to the symbol that holds it. All zeros is an empty index. */
#pragma once

#include "symbols/elf/symbol_table.h"

struct symbol_index {
    struct range_index by_address;
    VEC(const char *) names;
};

/* What the tables lie in must outlive the index. */
void symbol_index_build(struct symbol_index *index, const struct symbol_table *tables,
                        size_t count);
void symbol_index_release(struct symbol_index *index);

/* The best known name of the function, perhaps with its version; or NULL. An address beyond a
 * symbol's size has none: in a stripped file the nearest symbol is usually another function. */
const char *symbol_index_find(const struct symbol_index *index, uint64_t address);
