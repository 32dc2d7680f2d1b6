/* The end of a process moves each of its threads from any stop to its exit stop, and ptrace cannot
 * make a resume depend on the stop. A thread that is moved while we handle its earlier stop is thus
 * resumed from its exit stop unseen. So after resuming a thread that is about to end its process,
 * we handle nothing until it has. A SIGKILL from outside gives no such notice. */
#pragma once

#include "ptrace/tracer.h"

/* Whether delivering `signal` to the thread kills other threads too. Call it before the resume. */
bool group_exit_follows_signal(const struct thread *receiver, int signal);

/* Waits briefly until a resumed thread, which is ending its process, has killed the others. */
void group_exit_await(const struct tracer *tracer, pid_t tid);
