/* Finds a thread by its stack pointer, for kernels on which the gate cannot read the thread
 * pointer. It knows the stacks that the kernel and the C library make, and no coroutine's. */
#pragma once

#include "ptrace/tracer.h"

struct thread_stack {
    struct range range;
    pid_t tid;
};

/* All zeros is an empty table. */
struct thread_stacks {
    VEC(struct thread_stack) known; /* in order of address */
    uint64_t generation;            /* see tracee_generation() */
    uint64_t paid_until;            /* the time by which the readings so far have been earned */
};

/* The thread that had this stack when the table was last read, or 0. It may have ended since. */
pid_t thread_stacks_find(const struct thread_stacks *stacks, uint64_t sp);

/* Reads the table again if the threads have changed, and if that keeps the time spent on it small.
 * Of the exiting threads, it gets only that one. */
void thread_stacks_refresh(struct thread_stacks *stacks, const struct tracee *tracee,
                           pid_t exiting);

void thread_stacks_release(struct thread_stacks *stacks);
