#include "gate/copy.h"

#include "gate/ring.h"
#include "gate_cpu.h"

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

bool copy_stack(struct gate_shared *shared, struct record_details *details, uint64_t sp,
                struct extent extent)
{
    return extent.may_be_copied && extent.size <= COPY_LARGE_SIZE &&
           copy_to_buffer(shared, details, sp, extent.size);
}

bool copy_inner_frames(struct gate_shared *shared, struct record_details *details, uint64_t sp,
                       struct extent extent)
{
    return (extent.may_be_copied || extent_of_page(sp).size >= FREE_COPY_SIZE) &&
           copy_to_buffer(shared, details, sp,
                          min_u64(extent.may_be_copied ? extent.size : UINT64_MAX, FREE_COPY_SIZE));
}
