/* From the gate's records to heap events. */
#pragma once

#include "probe/fast/channel.h"
#include "probe/probe.h"

struct drain {
    uint32_t epoch;   /* of this attach; other records are from threads that slept through it */
    uint64_t id_base; /* is added to a record's serial number to give a block's id */
};

/* Takes every finished record, in order. `tid` gives access to the memory, or is 0. */
void drain_records(struct drain *drain, struct channel *channel, struct probe *probe, pid_t tid);
