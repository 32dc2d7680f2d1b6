/* A tracer keeps a process's stops, but not its memory, once it could no longer attach to it. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"

/* Checks that we may still read the memory of a thread that we trace. Fails with -EPERM if not, and
 * with -ESRCH if the thread is ending. */
MUST_CHECK int access_loss_check(pid_t tid, struct failure *why);
