/* Tells whether a process has crashed, and in which thread. */
#pragma once

#include "session/process.h"

/* `thread` is stopped for a signal that it is about to get. */
void crash_on_signal(struct process *process, const struct probe *probe,
                     const struct thread *thread);

/* `stop` is a STOP_THREAD_EXIT. If the process dies of a crash or a kill, this keeps the thread's
 * stack; and if the thread is the one that crashed, what explains that. */
void crash_on_thread_exit(struct process *process, struct probe *probe, const struct stop *stop);
