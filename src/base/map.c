#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

static size_t first_slot_of(const struct map *map, uint64_t key)
{
    unsigned __int128 product = (unsigned __int128)key * SPLITMIX_INCREMENT;
    return (size_t)(product ^ product >> 64) & (map->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static inline size_t slot_of(const struct map *map, uint64_t key)
{
    size_t slot = first_slot_of(map, key);
    while (map->keys[slot] && map->keys[slot] != key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

/* Most values are of these sizes, for which a call of the C library would cost more than the rest
 * of a look-up. */
static inline void copy_value(const struct map *map, void *to, const void *from)
{
    if (map->value_size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (map->value_size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, map->value_size);
}

static inline void clear_value(const struct map *map, void *value)
{
    if (map->value_size <= sizeof(uint64_t))
        copy_value(map, value, &(uint64_t){0});
    else
        memset(value, 0, map->value_size);
}

static void grow(struct map *map)
{
    struct map old = *map, grown = *map;
    grown.capacity = old.capacity ? old.capacity * 2 : 16;
    grown.keys = xzalloc(grown.capacity, sizeof *grown.keys);
    grown.values = xzalloc(grown.capacity, grown.value_size);
    MAP_EACH (from, &old) {
        size_t to = slot_of(&grown, old.keys[from]);
        grown.keys[to] = old.keys[from];
        memcpy(map_value_at(&grown, to), map_value_at(&old, from), old.value_size);
    }
    *map = grown;
    map_clear(&old);
}

void *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    size_t slot = slot_of(map, key);
    return map->keys[slot] ? map_value_at(map, slot) : NULL;
}

void *map_insert(struct map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    size_t slot = slot_of(map, key);
    if (!map->keys[slot]) {
        map->keys[slot] = key;
        map->count++;
        clear_value(map, map_value_at(map, slot));
    }
    return map_value_at(map, slot);
}

bool map_remove(struct map *map, uint64_t key, void *value)
{
    if (!map->count)
        return false;
    size_t hole = slot_of(map, key), mask = map->capacity - 1;
    if (!map->keys[hole])
        return false;
    if (value)
        copy_value(map, value, map_value_at(map, hole));

    /* Backward-shift deletion: later keys of the cluster fill the hole, so no tombstones are
     * needed. */
    for (size_t next = (hole + 1) & mask; map->keys[next]; next = (next + 1) & mask) {
        if (((next - first_slot_of(map, map->keys[next])) & mask) < ((next - hole) & mask))
            continue;
        map->keys[hole] = map->keys[next];
        copy_value(map, map_value_at(map, hole), map_value_at(map, next));
        hole = next;
    }
    map->keys[hole] = 0;
    map->count--;
    return true;
}

void map_clear(struct map *map)
{
    free(map->keys);
    free(map->values);
    *map = (struct map){.value_size = map->value_size};
}
