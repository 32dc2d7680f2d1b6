#include "gate/copy.h"

#include "gate/ring.h"
#include "gate_cpu.h"

/* The end of the published stack range that contains `sp`, or 0. This is the read side of a
 * seqlock; it does not retry, and also returns 0 if the tracer was changing the ranges. */
static uint64_t top_of_stack(const struct gate_stacks *stacks, uint64_t sp)
{
    uint32_t version = stacks->version;
    size_t low = 0, high = min_u64(stacks->count, GATE_STACKS);
    uint64_t top = 0;
    while (low < high && !top) {
        size_t middle = (low + high) / 2;
        uint64_t start = stacks->ranges[middle].start, end = stacks->ranges[middle].end;
        if (sp >= end)
            low = middle + 1;
        else if (sp < start)
            high = middle;
        else
            top = end;
    }
    return version % 2 == 0 && version == stacks->version ? top : 0;
}

/* Claims the lowest free buffer from index `first` on, so that few pages are ever touched. Returns
 * its index, or -1. */
static int take_buffer(struct gate_shared *shared, unsigned first)
{
    for (unsigned word = first / 64; word < COPY_BUFFERS / 64; word++) {
        for (uint64_t used = shared->copies_used[word]; ~used;) {
            int bit = __builtin_ctzll(~used);
            if (atomic_compare_exchange_weak(&shared->copies_used[word], &used,
                                             used | UINT64_C(1) << bit))
                return (int)word * 64 + bit;
        }
    }
    return -1;
}

static bool copy_to_buffer(struct gate_shared *shared, struct record_details *details, uint64_t sp,
                           uint64_t size)
{
    int buffer = take_buffer(shared, size > COPY_SMALL_SIZE ? COPY_SMALL_BUFFERS : 0);
    if (buffer < 0)
        return false;
    if (buffer == COPY_SMALL_BUFFERS / 2 || buffer == COPY_SMALL_BUFFERS + COPY_LARGE_BUFFERS / 2)
        ring_wake_tracer(shared);
    gate_copy(shared->copies + copy_offset((unsigned)buffer), (const void *)sp, size);
    details->copy = (uint16_t)buffer;
    details->copy_size = (uint32_t)size;
    return true;
}

bool copy_stack(struct gate_shared *shared, struct record_details *details, uint64_t sp)
{
    uint64_t top = top_of_stack(&shared->stacks, sp);
    return top && top - sp <= COPY_LARGE_SIZE && copy_to_buffer(shared, details, sp, top - sp);
}

bool copy_inner_frames(struct gate_shared *shared, struct record_details *details, uint64_t sp)
{
    /* The page that holds the call's return address is mapped, whatever the stack. */
    uint64_t top = top_of_stack(&shared->stacks, sp);
    if (!top && align_up(sp, CPU_PAGE_SIZE) - sp < FREE_COPY_SIZE)
        return false;
    return copy_to_buffer(shared, details, sp,
                          min_u64(top ? top - sp : UINT64_MAX, FREE_COPY_SIZE));
}
