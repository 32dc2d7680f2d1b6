/* What one thread had in its registers and on its stack, at one moment. */
#pragma once

#include "arch/registers.h"
#include "base/buffer.h"

struct thread_state {
    pid_t tid;
    uint64_t sp; /* 0 if unknown */
    bool has_registers;
    struct registers registers;
    struct buffer vectors; /* the vector registers, in the kernel's layout; may be empty */
    uint64_t stack_start;  /* where `stack` was copied from */
    struct buffer stack;   /* the innermost part of the stack; may be empty */
};

typedef VEC(struct thread_state) thread_state_list;

/* For a thread that is in a ptrace stop. Of any other, it gives at most the stack pointer. */
struct thread_state thread_state_read(pid_t tid);

/* Appends a copy of each thread. */
void thread_states_copy(const thread_state_list *threads, thread_state_list *copies);

void thread_states_release(thread_state_list *threads);
