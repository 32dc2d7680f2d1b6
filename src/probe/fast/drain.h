/* From the gate's records to heap events. */
#pragma once

#include "probe/fast/channel.h"
#include "probe/fast/stack_ranges.h"

struct drain {
    struct probe *probe;
    struct channel *channel;
    struct stack_ranges stacks;
    uint32_t epoch;   /* of this attach; other records are from threads that slept through it */
    uint64_t id_base; /* is added to a record's serial number to give a block's id */
    uint64_t now;
    uint64_t copied, parked; /* how many samples came each way */
};

/* Takes every finished record, in order, and returns how many there were. `tid` gives access to the
 * memory, or is 0. */
size_t drain_records(struct drain *drain, pid_t tid);

/* Takes the blocks whose ids are the keys out of the gate's table. */
void drain_forget(struct drain *drain, const struct map *ids);
