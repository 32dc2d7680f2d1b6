/* A lock-free hash table from the address of a sampled block to its id, and the counting filter by
 * which most frees avoid searching it. */
#pragma once

#include "gate/layout.h"

/* Adds a block. False if its bucket is full at every level. */
bool table_insert(struct gate_shared *shared, uint64_t address, uint64_t id);

/* Removes a block. Returns its id, or 0 if it is not there. */
uint64_t table_take(struct gate_shared *shared, uint64_t address);

/* Removes the block with that id, unless it is gone. A later block at its address stays.
 * `levels` is the tracer's own count, since the target can overwrite the shared one. */
void table_drop(struct gate_shared *shared, uint32_t levels, uint64_t address, uint64_t id);

/* Removes entry `place` of a bucket if it still has that id. False if it does not, as when another
 * thread removed it first. */
bool table_take_at(struct gate_shared *shared, struct gate_bucket *bucket, size_t place,
                   uint64_t id);

/* Reports a free for which the ring had no room: stores the block's id in a free entry, marked
 * BLOCK_UNREPORTED, for the tracer's sweep of the table. False if the buckets that it tries are all
 * full. */
bool table_leave_unreported(struct gate_shared *shared, uint64_t id);

/* Lets the next TABLE_WATCHES frees of an address through the filter, after its sampled block was
 * freed. The first may be a double free. A second shows that the address was handed out again. */
#define TABLE_WATCHES 2
void table_watch(struct gate_shared *shared, uint64_t address);

/* Uses up one of those frees, and returns how many were left before it. Addresses that share a
 * counter of the filter share them too. */
unsigned table_take_watch(struct gate_shared *shared, uint64_t address);
