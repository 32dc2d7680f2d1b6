/* The two steps of each unwind of a probe's process. Private to probe/. */
#pragma once

#include "probe/internal.h"

/* Unwinds into `probe->stack`. */
void unwinding_run(struct probe *probe, const struct unwind_request *request);

/* Removes the gate's frames, from frame `first` on. They are on the stack if a signal or a stop
 * interrupted the gate, or a function that the gate called. */
void unwinding_drop_our_frames(const struct probe *probe, struct stack *stack, size_t first);
