/* The writers' side of the ring, which carries records from the target's threads to the tracer. A
 * writer may claim any free record, and serial numbers give the order. So a thread that is
 * suspended halfway through a record ties up only that record, and blocks no other writer. */
#pragma once

#include <linux/futex.h>

#include "gate/layout.h"

/* Whether a tracer is attached and alive. If it dies, the kernel clears its thread id from the
 * robust futex `owner`. */
static inline bool ring_has_reader(const struct gate_shared *shared)
{
    return (shared->owner & FUTEX_TID_MASK) != 0;
}

/* Wakes the tracer, which otherwise polls the ring only every 20 to 100 ms. */
void ring_wake_tracer(struct gate_shared *shared);

/* Claims a record to fill in, with its serial number set. If the ring is full, waits for the tracer
 * to make room; returns NULL if it makes none. */
struct gate_record *ring_claim(struct gate_shared *shared);

/* The second half of ring_publish(). */
void ring_park(struct gate_shared *shared, struct gate_record *record);

/* Hands the record to the tracer. With `park`, waits until the tracer has released it, or marks it
 * RECORD_ABANDONED if the tracer is gone or stalled. */
static inline void ring_publish(struct gate_shared *shared, struct gate_record *record, bool park)
{
    if (park)
        ring_park(shared, record);
    else
        atomic_store_explicit(&shared->states[record - shared->records],
                              (uint32_t)(record->serial << RECORD_STATE_BITS) | RECORD_READY,
                              memory_order_release);
}

/* Asks the tracer to grow the table beyond `levels`, the number of levels that the caller found
 * full, and waits for it. False if the table did not grow. */
bool ring_ask_for_level(struct gate_shared *shared, uint32_t levels);
