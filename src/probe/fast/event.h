/* One record of the ring, while it is being drained. */
#pragma once

#include "probe/fast/drain.h"

struct pending_record {
    uint32_t index, state;
};

/* A record, as we have read it from the shared memory. */
struct event {
    struct gate_record record;
    struct record_details details; /* only of a mapping, or with a stack that is no walk */
    struct pending_record pending;
    struct known_walk *walk; /* or NULL */
    const uint8_t *copy;     /* or NULL */
};

/* A thread that waits is woken at once. The drain releases other records later. */
static inline void event_release_parked(struct drain *drain, struct pending_record pending)
{
    if ((pending.state & RECORD_STATE_MASK) == RECORD_READY)
        return;
    drain->released++;
    if (!channel_release_record(drain->channel, pending.index, pending.state))
        channel_release_record(drain->channel, pending.index,
                               (pending.state & ~RECORD_STATE_MASK) | RECORD_ABANDONED);
}
