/* A hash map from non-zero 64-bit keys to values of one size. All zeros but for `value_size` is an
 * empty map. Adding or removing a key may move the values. */
#pragma once

#include "base/common.h"

struct map {
    size_t value_size;
    size_t count, capacity;
    uint64_t *keys; /* 0 marks a free slot */
    char *values;
};

#define MAP_OF(type) ((struct map){.value_size = sizeof(type)})

/* The key's value, or NULL. */
void *map_find(const struct map *map, uint64_t key);

/* The key's value, which is zeroed if the key is new. */
void *map_insert(struct map *map, uint64_t key);

/* Removes the key, first copying its value to `value` unless that is NULL. False if absent. */
bool map_remove(struct map *map, uint64_t key, void *value);

/* Empties the map, which stays usable. */
void map_clear(struct map *map);

static inline void *map_value_at(const struct map *map, size_t slot)
{
    return map->values + slot * map->value_size;
}

/* Runs with `slot` as the index of each used slot. The body must not add or remove keys. */
#define MAP_EACH(slot, map)                                                                        \
    for (size_t slot = 0; slot < (map)->capacity; slot++)                                          \
        if ((map)->keys[slot])
