/* Reads from a crashed process what explains the crash. */
#pragma once

#include "session/process.h"

/* `thread` has crashed, and is at its exit stop with `stack`. This fills in the process's
 * `info.crash`, `allocating_stack` and `freeing_stack`. */
void crash_details_find(struct process *process, struct probe *probe, const struct thread *thread,
                        const struct stack *stack);
