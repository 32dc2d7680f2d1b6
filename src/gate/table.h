/* The lock-free table of sampled blocks, and the filter in front of it. */
#pragma once

#include "gate/layout.h"

/* False if the block's bucket is full at every level. */
bool table_insert(struct gate_shared *shared, uint64_t address, uint64_t id);

/* Removes a block. Returns its id, or 0 if it is not there. */
uint64_t table_take(struct gate_shared *shared, uint64_t address);

/* Removes the block at one place if it has that id. False if someone else was quicker. */
bool table_take_at(struct gate_shared *shared, struct gate_bucket *bucket, size_t place,
                   uint64_t id);

/* Leaves the id of a freed block in any free place, for the tracer to find. */
void table_leave_unreported(struct gate_shared *shared, uint64_t id);
