#include "symbols/elf/symbol_index.h"

#include <string.h>

/* Functions in assembly often have no type. */
static bool may_be_code(const struct table_symbol *symbol)
{
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_NOTYPE;
}

static bool read_code_symbol(const struct symbol_table *table, size_t position,
                             struct table_symbol *symbol)
{
    return symbol_table_read(table, position, symbol) && may_be_code(symbol) &&
           symbol->name[0] != '\0' && symbol->name[0] != '@';
}

/* The same order as that of the range index. */
static bool beats(const struct table_symbol *symbol, const struct table_symbol *other)
{
    if (symbol->address != other->address)
        return symbol->address > other->address;
    if (symbol->size != other->size)
        return symbol->size < other->size;
    return symbol_alias_rank(symbol) < symbol_alias_rank(other);
}

static const char *scan(const struct symbol_index *index, uint64_t address)
{
    struct table_symbol best = {0}, symbol;
    for (const struct symbol_table *table = index->tables; table < index->tables + TABLE_COUNT;
         table++) {
        for (size_t i = 0; i < table->count; i++) {
            if (range_has(symbol_table_code(table, i), address) &&
                read_code_symbol(table, i, &symbol) && (!best.name || beats(&symbol, &best)))
                best = symbol;
        }
    }
    return best.name;
}

static bool covers_any(struct range code, const uint64_t *addresses, size_t count)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (range_has(code, addresses[middle]))
            return true;
        if (addresses[middle] < code.start)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

void symbol_index_sort_for(struct symbol_index *index, const uint64_t *addresses, size_t count)
{
    struct table_symbol symbol;
    for (const struct symbol_table *table = index->tables; table < index->tables + TABLE_COUNT;
         table++) {
        for (size_t i = 0; i < table->count; i++) {
            if ((addresses && !covers_any(symbol_table_code(table, i), addresses, count)) ||
                !read_code_symbol(table, i, &symbol))
                continue;
            range_index_add(&index->by_address, symbol_table_code(table, i),
                            symbol_alias_rank(&symbol) << SYMBOL_POSITION_BITS |
                                index->names.count);
            VEC_PUSH(&index->names, symbol.name);
        }
    }
    range_index_seal(&index->by_address);
    index->is_sorted = true;
}

void symbol_index_release(struct symbol_index *index)
{
    range_index_release(&index->by_address);
    VEC_FREE(&index->names);
}

bool symbol_index_is_empty(const struct symbol_index *index)
{
    struct table_symbol symbol;
    for (const struct symbol_table *table = index->tables; table < index->tables + TABLE_COUNT;
         table++) {
        for (size_t i = 0; i < table->count; i++) {
            if (read_code_symbol(table, i, &symbol))
                return false;
        }
    }
    return true;
}

const char *symbol_index_find(struct symbol_index *index, uint64_t address)
{
    if (!index->is_sorted && index->scans++ < SYMBOL_INDEX_SCANS)
        return scan(index, address);
    if (!index->is_sorted)
        symbol_index_sort_for(index, NULL, 0);
    uint64_t value;
    if (!range_index_find(&index->by_address, address, &value))
        return NULL;
    return index->names.items[value & ((UINT64_C(1) << SYMBOL_POSITION_BITS) - 1)];
}
