/* An ignored signal wakes one thread, and another may take it. The first then fails with EINTR and
 * makes no stop, at which its call could be restarted. */
#pragma once

#include "ptrace/tracer.h"

/* `receiver` has stopped for the signal. Interrupts the threads that it may have woken. */
void ignored_signal_interrupt_others(const struct thread *receiver, const siginfo_t *signal);
