/* Our side of the gate's shared memory. A thread of ours owns its robust futex, so the kernel tells
 * the gate of our death, and turns the gate's doorbell into a wakeup of the tracing thread. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/failure.h"
#include "gate/layout.h"

/* All zeros is a closed one. The process can write to `shared`, so nothing there is trusted. */
struct channel {
    struct gate_shared *shared;
    size_t size;
    int fd;
    uint32_t levels, most_levels;

    int wakeup;
    pthread_t listener;
    sem_t listening;
    bool has_listener;
    atomic_bool closing;
};

/* Takes over the descriptor, even on failure. */
MUST_CHECK int channel_open(struct channel *channel, int fd, size_t size, int wakeup,
                            struct failure *why);

/* Adds a level to the table if the gate has asked for one. */
void channel_grow(struct channel *channel);

/* Tells the threads that wait for a free record to look again. */
void channel_announce_room(struct channel *channel);

/* Frees a record and wakes its thread. False if its state is no longer `state`. */
bool channel_free_record(struct channel *channel, size_t index, uint32_t state);

/* The copy of a record's stack, or NULL; and giving its buffer back. */
const uint8_t *channel_copy(const struct channel *channel, const struct gate_record *record);
void channel_free_copy(struct channel *channel, const struct gate_record *record);

/* Makes the gate disarm itself, and wakes every thread that waits for us. Allocates nothing. */
void channel_hang_up(struct channel *channel);

/* Gives the memory back to the system. */
void channel_close(struct channel *channel);
