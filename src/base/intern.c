#include "base/intern.h"

#include "base/hash.h"

/* Finds the bytes, or else the unused key under which they belong. */
static bool look_up(const struct intern *table, const void *bytes, size_t size, size_t *number,
                    uint64_t *key)
{
    for (*key = hash_bytes(bytes, size) | 1;; *key += 2) {
        const size_t *found = map_find(&table->by_hash, *key);
        if (!found)
            return false;
        const struct interned *entry = &table->entries.items[*found];
        if (entry->size == size && (!size || memcmp(entry->bytes, bytes, size) == 0)) {
            *number = *found;
            return true;
        }
    }
}

bool intern_find(const struct intern *table, const void *bytes, size_t size, size_t *number)
{
    uint64_t key;
    return look_up(table, bytes, size, number, &key);
}

size_t intern_add(struct intern *table, const void *bytes, size_t size)
{
    size_t number;
    uint64_t key;
    if (look_up(table, bytes, size, &number, &key))
        return number;

    struct interned entry = {xzalloc(1, size + 1), size};
    if (size)
        memcpy(entry.bytes, bytes, size);
    number = table->entries.count;
    VEC_PUSH(&table->entries, entry);
    table->by_hash.value_size = sizeof number;
    *(size_t *)map_insert(&table->by_hash, key) = number;
    return number;
}

const char *intern_text(struct intern *table, const char *text, size_t length)
{
    size_t number = intern_add(table, text, length);
    return table->entries.items[number].bytes;
}

void intern_clear(struct intern *table)
{
    VEC_EACH (entry, &table->entries)
        free(entry->bytes);
    VEC_FREE(&table->entries);
    map_clear(&table->by_hash);
}
