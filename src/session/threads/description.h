/* What a thread was doing when it was stopped: its state, and the system call or mutex that it
 * waits in. Once all of a process's threads are described, deadlocks_find() completes them. */
#pragma once

#include "arch/registers.h"
#include "report/recording.h"
#include "target/address_space.h"
#include "unwind/stack.h"

/* For a thread in any ptrace stop; with `is_killed`, in the exit stop that follows its process's
 * death. `stack` is from UNWIND_STOPPED, and is copied. The state is running or sleeping: a ptrace
 * stop hides any other. */
struct recorded_thread thread_describe_stopped(const struct address_space *space, pid_t tid,
                                               const struct stack *stack, bool is_killed);

/* The same from registers that are at hand, and without the name. */
struct recorded_thread thread_describe(const struct address_space *space, pid_t tid,
                                       const struct registers *registers,
                                       const struct stack *stack);
