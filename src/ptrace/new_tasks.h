/* New threads, new processes and new programs. */
#pragma once

#include "ptrace/tracer.h"

/* The thread has made task `tid`. Returns the task's tracee if it has memory of its own, else
 * NULL. */
struct tracee *new_task_adopt(struct thread *parent, pid_t tid);

/* The same for a thread that was killed before it could report the birth. */
struct tracee *new_task_adopt_unreported(struct thread *parent);

/* Process `pid` is in its exec stop. Moves it to a new tracee, and fills in the stop. */
bool new_task_exec(struct tracer *tracer, pid_t pid, struct stop *stop);
