/* Finds the call of free, realloc or the like in which a thread crashed, and its pointer. */
#pragma once

#include "probe/probe.h"

struct fatal_call {
    const struct hook *hook; /* NULL if the thread was in no such call */
    bool has_pointer;
    uint64_t pointer;
    const struct free_call *report; /* what the breakpoint said of this very call; or NULL */
};

/* Searches the frames from `first` up to `end` of a stack from probe_unwind_stopped(). Call
 * lookup_prepare() first. The result lasts until the probe is polled again. */
struct fatal_call fatal_call_find(const struct probe *probe, const struct stack *stack,
                                  size_t first, size_t end);
