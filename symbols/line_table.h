/* The source lines of some addresses, with copies of their strings, so that they outlast the file
 * that they came from. */
#pragma once

#include "base/intern.h"
#include "symbols/source_line.h"

struct line_table {
    struct map by_address;
    VEC(struct source_line) lines;
    struct intern strings;
};

/* An address as a key of a map, where 0 is not allowed. No address has its top bit set. */
static inline uint64_t address_key(uint64_t address)
{
    return address | UINT64_C(1) << 63;
}

struct line_table line_table_empty(void);
void line_table_release(struct line_table *table);

/* Replaces what the table has for the address. `count` may be 0. */
void line_table_put(struct line_table *table, uint64_t address, const struct source_line *lines,
                    size_t count);

/* False if the address was never put. The strings last as long as the table. */
bool line_table_get(const struct line_table *table, uint64_t address,
                    struct source_line lines[NAMER_MAX_LINES], size_t *count);
