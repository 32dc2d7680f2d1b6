/* An eventfd by which other threads, and signal handlers, wake the tracing thread from its poll. */
#pragma once

#include "base/failure.h"

/* Returns the descriptor, or -errno. */
MUST_CHECK int wakeup_open(struct failure *why);

/* Makes the descriptor readable. Never blocks, and is safe in a signal handler. */
void wakeup_send(int wakeup);

/* Call this before checking for work, so that a wakeup sent during the check is not lost. */
void wakeup_clear(int wakeup);
