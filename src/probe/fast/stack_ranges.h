/* The stack ranges that the gate may copy. Copying unmapped memory would crash the target, so a
 * range is published only after a complete unwind has shown that it is a thread's stack, and is
 * withdrawn as soon as that may no longer be true. With --hands-off nothing would tell us that, so
 * only the main thread's may be copied, which lasts as long as the program. The others have an
 * owner: see struct gate_stacks. */
#pragma once

#include "gate/layout.h"
#include "probe/internal.h"

struct stack_ranges {
    struct gate_stacks *published;
    VEC(struct known_stack {
        struct range range; /* empty once it is withdrawn: it keeps its place for the next thread */
        uint64_t owner;
        bool banned; /* unwinding it reads memory outside the copy */
    })
    known;            /* in order of address */
    size_t withdrawn; /* how many of them */
};

/* `stack` was unwound from a parked thread. Publishes its range, if that is safe to read.
 * `thread_pointer` is that thread's, or 0. */
void stack_ranges_learn(struct stack_ranges *stacks, const struct probe *probe, pid_t tid,
                        const struct stack *stack, uint64_t thread_pointer);

/* Stops the copying of the stack that ends at `top`, because a copy was not enough to unwind it. */
void stack_ranges_ban(struct stack_ranges *stacks, uint64_t top);

/* Withdraws the range of a thread that is about to exit, after which its stack may be unmapped. */
void stack_ranges_on_exit(struct stack_ranges *stacks, const struct thread *thread);

/* Withdraws the range of a thread that is about to get a signal. The handler may run on an
 * alternate stack that lies within the thread's own, above the frames that it interrupts. */
void stack_ranges_on_signal(struct stack_ranges *stacks, const struct thread *thread);
