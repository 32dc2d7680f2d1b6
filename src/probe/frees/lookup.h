/* Finds the sampled block behind a crash. The probe must be recording. */
#pragma once

#include "output/crash_details.h"
#include "probe/frees/fatal_call.h"

struct crash_block {
    enum crash_place place;
    uint64_t address, size;
    struct stack_trace allocating, freeing; /* they last until the probe is polled again */
};

/* Each of the next three may unwind, which ends the life of the probe's last `struct stack`. */

/* Takes in the events that are still in the ring. `tid` is a thread that still has the memory. */
void lookup_prepare(struct probe *probe, pid_t tid);

/* The block in or just past which a fault's address lay, at the time of the fault. */
struct crash_block lookup_fault(struct probe *probe, uint64_t address);

/* The block that held the call's pointer when the call began. `was_free` says that the allocator
 * has shown the pointer to be of a free block. */
struct crash_block lookup_pointer(struct probe *probe, const struct fatal_call *call,
                                  bool was_free);

/* Whether a run with -r 1 would know more. */
bool lookup_is_sampled(const struct probe *probe);
