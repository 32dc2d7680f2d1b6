#include "symbols/elf/symbol_index.h"

#include <string.h>

/* A value in the range index is alias_rank() << POSITION_BITS | the name's position in `names`. */
#define POSITION_BITS 40

/* Among aliases the lowest rank wins: public symbols first, then those with the fewest leading
 * underscores, then the shortest. So `free` beats `cfree`, `__libc_free` and `__GI___libc_free`. */
static uint64_t alias_rank(const struct table_symbol *symbol)
{
    uint64_t standing = STANDING_PUBLIC - symbol_standing(symbol);
    uint64_t underscores = min_u64(strspn(symbol->name, "_"), UINT8_MAX);
    uint64_t length = min_u64(symbol_name_length(symbol->name), UINT8_MAX);
    return standing << 16 | underscores << 8 | length;
}

/* Functions in assembly often have no type. */
static bool may_be_code(const struct table_symbol *symbol)
{
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_NOTYPE;
}

static void add_table(struct symbol_index *index, const struct symbol_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        struct table_symbol symbol;
        if (!symbol_table_read(table, i, &symbol) || !may_be_code(&symbol) ||
            symbol_name_length(symbol.name) == 0)
            continue;
        struct range code = {symbol.address, symbol.address + symbol.size};
        range_index_add(&index->by_address, code,
                        alias_rank(&symbol) << POSITION_BITS | index->names.count);
        VEC_PUSH(&index->names, symbol.name);
    }
}

void symbol_index_build(struct symbol_index *index, const struct symbol_table *tables, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_table(index, &tables[i]);
    range_index_seal(&index->by_address);
}

void symbol_index_release(struct symbol_index *index)
{
    range_index_release(&index->by_address);
    VEC_FREE(&index->names);
}

const char *symbol_index_find(const struct symbol_index *index, uint64_t address)
{
    uint64_t value;
    if (!range_index_find(&index->by_address, address, &value))
        return NULL;
    return index->names.items[value & ((UINT64_C(1) << POSITION_BITS) - 1)];
}
