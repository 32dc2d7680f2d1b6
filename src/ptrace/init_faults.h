/* The first process of a pid namespace, such as a container's, is spared the default action of
 * every signal. The kernel lifts that for a fault, but only in a thread that is not traced: a
 * traced one would fault again for ever. So we report the fault as the thread's exit stop, and then
 * detach the thread. It repeats the fault, and the process dies of that as it would without us. */
#pragma once

#include "ptrace/tracer.h"

/* Call this in place of delivering `signal`. If it returns true, leave the thread in its stop,
 * which is then reported again. */
bool init_fault_intercept(struct thread *thread, int signal);

/* Whether the thread is in a stop that was intercepted. */
bool init_fault_is_pending(const struct thread *thread);

/* Call this just before such a thread is detached. */
void init_fault_expect_death(struct thread *thread);
