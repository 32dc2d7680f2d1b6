/* The kernel queues even ignored signals for a traced process. It may wake one thread for such a
 * signal while another thread dequeues it. The woken thread's system call then fails with EINTR,
 * with no ptrace stop at which we could restart it. */
#pragma once

#include "arch/registers.h"
#include "ptrace/tracer.h"

/* `receiver` is in a signal-delivery stop, with those registers. If the process ignores the signal,
 * interrupts the other threads that it may have woken, so that they stop and their calls can be
 * restarted. */
void ignored_signal_interrupt_others(const struct thread *receiver, const siginfo_t *signal,
                                     const struct registers *registers);
