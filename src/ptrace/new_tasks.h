/* Handles the ptrace events for clone, fork and exec. */
#pragma once

#include "ptrace/tracer.h"

/* Starts to track task `tid`, which `parent` has just created; with `is_vfork`, `parent` will wait
 * for it. Returns the task's tracee if it has an address space of its own, else NULL. */
struct tracee *new_task_adopt(struct thread *parent, pid_t tid, bool is_vfork);

/* The same for a parent that was killed before it could report the fork event. */
struct tracee *new_task_adopt_unreported(struct thread *parent);

/* Process `pid` is in its exec stop. Moves it to a new tracee, and fills in the stop. */
bool new_task_exec(struct tracer *tracer, pid_t pid, struct stop *stop);
