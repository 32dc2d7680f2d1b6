/* The doorbell threads. One owns a gate's robust futex, so the kernel marks it if we die and the
 * gate can tell. The same thread waits on the gate's doorbell, and wakes the tracing thread.
 *
 * A gate has a thread to itself until the threads have taken their share of the limit on tasks,
 * which the target may be under too. Further gates share a thread, which answers more slowly.
 * Only the tracing thread calls these functions. */
#pragma once

#include "base/failure.h"
#include "gate/layout.h"

/* The bytes of private, writable memory that must lie just before a gate's shared memory. The
 * kernel finds a robust futex at a fixed distance from its list entry, and the entry must be where
 * the target cannot corrupt it. */
#define DOORBELL_PREFIX_SIZE CPU_LARGEST_PAGE

/* `wakeup` is the same for every gate. */
MUST_CHECK int doorbell_connect(struct gate_shared *shared, int wakeup, struct failure *why);

/* No thread reads the memory after this. Does nothing if the gate is not connected. */
void doorbell_disconnect(struct gate_shared *shared);
