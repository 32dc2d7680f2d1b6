/* Numbers distinct byte strings 0, 1, 2... in the order in which they are first seen. All zeros
 * is an empty table. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct interned {
    void *bytes; /* a copy that never moves, aligned for any type and followed by a NUL */
    size_t size;
};

struct intern {
    VEC(struct interned) entries;
    struct map by_hash;
};

/* Returns the number of the string, adding it if necessary. It was new if the result equals the
 * count of entries before the call. */
size_t intern_add(struct intern *table, const void *bytes, size_t size);

/* The same, but returns the table's copy. Equal texts give the same pointer. */
const char *intern_text(struct intern *table, const char *text, size_t length);

/* Looks up without adding. */
bool intern_find(const struct intern *table, const void *bytes, size_t size, size_t *number);

void intern_clear(struct intern *table);
