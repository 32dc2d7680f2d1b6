/* The threads' control blocks, stacks and static TLS, from glibc's lists of threads. It needs no
 * stop and no symbols. */
#pragma once

#include "target/reader.h"
#include "target/thread_state.h"

struct thread_block {
    uint64_t pointer; /* the thread pointer; 0 if only the stack is known */
    pid_t tid;        /* in the process's own pid namespace; 0 if unknown */
    bool is_live;     /* glibc keeps the stacks of ended threads, to use them again */
    const struct thread_state *state; /* or NULL */
    struct range stack;               /* without TLS and the control block; may be empty */
    struct range tls;                 /* the main thread's may take in some memory above it */
    struct range control;             /* it adjoins `tls`, and holds `pointer` */
};

typedef VEC(struct thread_block) thread_block_list;

/* Replaces the list. `states` may be NULL, and must last as long as the blocks' `state` is used. */
void thread_blocks_find(struct reader *reader, const range_list *module_data,
                        const thread_state_list *states, thread_block_list *blocks);
