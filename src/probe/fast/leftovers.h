/* What a killed tracer leaves in a process's code: the jumps to its gate, and its stub. */
#pragma once

#include "probe/internal.h"

bool leftovers_may_exist(const struct maps *maps);

/* Restores that code in a held tracee. -EAGAIN if a thread is still on its way through the stub. */
MUST_CHECK int leftovers_remove(struct probe *probe, struct failure *why);
