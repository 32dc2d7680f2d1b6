/* Removes what a killed tracer left in a process's code: the jumps to its gate, and the stub for
 * injected system calls. */
#pragma once

#include "probe/internal.h"

bool leftovers_may_exist(const struct maps *maps);

/* Restores the original code in a held tracee. -EAGAIN if a thread is still running the stub. */
MUST_CHECK int leftovers_remove(struct probe *probe, struct failure *why);
