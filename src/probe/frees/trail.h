/* Where some events happened, and when the latest was in each place. It is coarse and bounded, so
 * it may answer yes when the truth is no, but never the reverse. */
#pragma once

#include "base/map.h"

struct trail {
    struct map latest; /* the order of an event, by the granule of its address */
    uint64_t from;     /* events up to this order may have been anywhere */
};

#define TRAIL_EMPTY ((struct trail){MAP_OF(uint64_t), 0})

void trail_add(struct trail *trail, uint64_t address, uint64_t order);

/* Whether an event after `order` may have had an address from `lowest` to `highest`. */
bool trail_has(const struct trail *trail, uint64_t lowest, uint64_t highest, uint64_t order);

/* Frees its memory. Events up to `order` may then have been anywhere. */
void trail_clear(struct trail *trail, uint64_t order);
