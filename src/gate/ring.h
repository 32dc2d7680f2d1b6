/* The gate's side of the ring of records. A thread that is suspended halfway through a record
 * keeps only that one from being used. */
#pragma once

#include "gate/layout.h"

/* Whether a tracer is there. The kernel marks the word when that dies. */
bool ring_has_reader(const struct gate_shared *shared);

/* Wakes the tracer, which otherwise looks only every few hundredths of a second. */
void ring_doorbell(struct gate_shared *shared);

/* A record to fill in, with its serial number set. Waits for room; NULL if none came. */
struct gate_record *ring_claim(struct gate_shared *shared);

/* Hands the record over, and with `park` waits until the tracer has dealt with it. */
void ring_publish(struct gate_shared *shared, struct gate_record *record, bool park);

/* Asks for another level of the table. False if none came. */
bool ring_ask_for_level(struct gate_shared *shared, uint32_t levels);
