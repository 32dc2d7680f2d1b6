/* Copying a sampled call's stack, so that its thread need not wait for the tracer. */
#pragma once

#include "gate/extent.h"

/* Copies the stack from `sp` to its top into a free buffer, and notes the buffer in the details.
 * False if `sp` is in no range that the tracer has published, or if no free buffer is large
 * enough. */
bool copy_stack(struct gate_shared *shared, struct record_details *details, uint64_t sp,
                struct extent extent);

/* The same for the first FREE_COPY_SIZE bytes, which need no range if they lie in one page. */
bool copy_inner_frames(struct gate_shared *shared, struct record_details *details, uint64_t sp,
                       struct extent extent);
