/* The stacks that the gate may copy. A range that is not mapped would crash the process, so one is
 * published only after an unwind has proved it, and is withdrawn at the first doubt. */
#pragma once

#include "gate/layout.h"
#include "probe/internal.h"

struct stack_ranges {
    struct gate_stacks *published;
    VEC(struct known_stack {
        struct range range;
        bool banned; /* its frames lead elsewhere, so a copy is not enough */
    })
    known; /* in order of address */
};

/* Publishes the range that this unwind of a parked thread proves, if any. */
void stack_ranges_learn(struct stack_ranges *stacks, const struct probe *probe, pid_t tid,
                        const struct stack *stack);

/* A copy of the stack that ends at `top` was not enough to unwind it. */
void stack_ranges_ban(struct stack_ranges *stacks, uint64_t top);

/* The thread is about to end, after which its stack may be unmapped. */
void stack_ranges_on_exit(struct stack_ranges *stacks, const struct thread *thread);

/* The thread is about to get a signal. The handler may run on an alternate stack that lies within
 * the thread's own, above the frames that it interrupts. */
void stack_ranges_on_signal(struct stack_ranges *stacks, const struct thread *thread);
