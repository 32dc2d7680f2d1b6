/* The tracer's side of the gate's shared memory. */
#pragma once

#include "base/failure.h"
#include "gate/layout.h"

/* All zeros is a closed channel. The target can write to `shared`, so nothing there is trusted. */
struct channel {
    struct gate_shared *shared;
    size_t size;
    int fd;
    uint32_t levels, max_levels;
    uint32_t records; /* in the ring */
};

/* Takes ownership of `fd`, even on failure. */
MUST_CHECK int channel_open(struct channel *channel, int fd, size_t size, int wakeup,
                            struct failure *why);

/* Gives the ring GATE_MOST_RECORDS. Call it before the gate is armed. */
void channel_widen_ring(struct channel *channel);

/* Adds a level to the table of sampled blocks, if the gate has asked for one. */
void channel_grow(struct channel *channel);

/* Wakes the target's threads that wait for a free record in the ring. */
void channel_announce_room(struct channel *channel);

/* Releases a record for reuse, and wakes its thread if that is parked. Returns false, and does
 * nothing, if the record's state is no longer `state`. */
bool channel_release_record(struct channel *channel, size_t index, uint32_t state);

/* channel_copy() returns a record's stack copy, or NULL; channel_release_copy() gives its buffer
 * back. */
const uint8_t *channel_copy(const struct channel *channel, const struct record_details *details);
void channel_release_copy(struct channel *channel, const struct record_details *details);

/* Makes the gate disarm itself, and wakes every thread that waits for us. Allocates nothing. */
void channel_hang_up(struct channel *channel);

/* Hangs up, disconnects the doorbell, and frees the pages of the shared memory. */
void channel_close(struct channel *channel);
