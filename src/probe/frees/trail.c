#include "probe/frees/trail.h"

#define GRANULE (UINT64_C(64) << 10)
#define MAX_GRANULES 6000

static uint64_t granule_of(uint64_t address)
{
    return address / GRANULE + 1;
}

void trail_clear(struct trail *trail, uint64_t order)
{
    MAP_EACH (slot, &trail->latest)
        order = max_u64(order, *(uint64_t *)map_value_at(&trail->latest, slot));
    trail->from = max_u64(trail->from, order);
    map_clear(&trail->latest);
}

void trail_add(struct trail *trail, uint64_t address, uint64_t order)
{
    if (trail->latest.count == MAX_GRANULES)
        trail_clear(trail, 0);
    uint64_t *latest = map_insert(&trail->latest, granule_of(address));
    *latest = max_u64(*latest, order);
}

bool trail_has(const struct trail *trail, uint64_t lowest, uint64_t highest, uint64_t order)
{
    struct range granules = {granule_of(lowest), granule_of(highest) + 1};
    MAP_EACH (slot, &trail->latest) {
        if (range_has(granules, trail->latest.keys[slot]) &&
            *(uint64_t *)map_value_at(&trail->latest, slot) > order)
            return true;
    }
    return trail->from > order;
}
