/* The stacks that have made a process's threads since the attach, or since its last exec. Threads
 * that have ended still count. */
#pragma once

#include "base/vec.h"
#include "heap/event.h"

struct thread_creator {
    struct stack_trace stack; /* it borrows the frames, which last as long as the session */
    uint64_t threads;
};

struct thread_creators {
    uint64_t older; /* the threads that were there at the attach, but for the main thread */
    VEC(struct thread_creator) stacks;
};
