/* Copying a sampled call's stack, so that its thread need not wait for the tracer. */
#pragma once

#include "gate/layout.h"

/* Copies from `sp` to the top of its stack, and notes that in the record.
 * False if the tracer does not vouch for that range, or there is no room. */
bool copy_stack(struct gate_shared *shared, struct gate_record *record, uint64_t sp);
