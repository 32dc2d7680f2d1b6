/* How much of the calling thread's stack the gate may read without a fault. */
#pragma once

#include "gate/layout.h"
#include "gate_cpu.h"

struct extent {
    uint64_t size;      /* from the stack pointer up */
    bool may_be_copied; /* it ends at the top of a stack that is known to be mapped */
};

/* The page that holds the word below the caller's stack pointer is mapped, whatever the stack. */
static inline struct extent extent_of_page(uint64_t sp)
{
    return (struct extent){align_up(sp, CPU_SMALLEST_PAGE) - sp, false};
}

/* This is the read side of a seqlock. It does not retry if the tracer was changing the ranges. */
static inline struct extent extent_of_stack(const struct gate_shared *shared, uint64_t sp)
{
    const struct gate_stacks *stacks = &shared->stacks;
    uint32_t version = stacks->version;
    for (size_t low = 0, high = min_u64(stacks->count, GATE_STACKS); low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t start = stacks->ranges[middle].start, end = stacks->ranges[middle].end;
        if (sp >= end) {
            low = middle + 1;
        } else if (sp < start) {
            high = middle;
        } else {
            uint64_t owner = stacks->ranges[middle].owner;
            if (version % 2 || version != stacks->version ||
                (owner && owner != gate_thread_pointer(shared->cpu_features)))
                break;
            return (struct extent){end - sp, !owner};
        }
    }
    return extent_of_page(sp);
}
