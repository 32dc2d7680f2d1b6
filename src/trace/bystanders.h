/* An ignored signal wakes one thread, and another may take it. The first then fails with EINTR and
 * makes no stop, at which its call could be restarted. */
#pragma once

#include "trace/tracer.h"

/* `taker` has stopped for the signal. Interrupts the threads that it may have woken. */
void bystanders_interrupt(const struct thread *taker, const siginfo_t *signal);
