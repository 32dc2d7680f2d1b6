/* Records the calls of mmap, munmap and mremap. Every call that succeeds has a record. */
#pragma once

#include "gate/call.h"

void mapping_call_before(struct gate_call *call);
void mapping_call_after(const struct gate_call *call);
