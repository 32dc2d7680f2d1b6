/* Finds the range that holds an address, in logarithmic time. All zeros is an empty index. */
#pragma once

#include "base/vec.h"

struct indexed_range {
    struct range range;
    uint64_t value;
};

struct range_index {
    VEC(struct indexed_range) entries;
};

/* Ranges may come in any order, and may overlap. An empty one is ignored. */
void range_index_add(struct range_index *index, struct range range, uint64_t value);

/* Call once, between the last addition and the first look-up. Where ranges overlap, the one that
 * starts last wins, then the shortest, then the one with the lowest value. */
void range_index_seal(struct range_index *index);

bool range_index_find(const struct range_index *index, uint64_t address, uint64_t *value);

void range_index_release(struct range_index *index);
