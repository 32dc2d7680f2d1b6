/* Threads that a hold need not wait for, although they have not stopped.
 *
 * A thread with a PTRACE_INTERRUPT pending stops before it next runs any of the process's code. So
 * one that waits in the kernel, for a disk or a freezer, is as good as held, except that its
 * registers cannot be changed. */
#pragma once

#include "ptrace/tracer.h"

/* Whether every thread that has yet to stop sleeps uninterruptibly, at a place that we can see.
 * Records those places in the threads' `kernel_entry`. */
bool sleepers_locate_all(struct tracee *tracee);

/* Whether none of the threads that have yet to stop can run the process's code, wherever they are.
 * Their interrupts must have had time to reach them. */
bool sleepers_are_all_interrupted(const struct tracee *tracee);
