#include "target/thread_control.h"

/* The bounds of how far below the thread pointer a control block starts. */
enum {
    NEAREST = CPU_TLS_IS_ABOVE ? CPU_PTHREAD_SMALLEST : 0,
    FARTHEST = CPU_TLS_IS_ABOVE ? CPU_PTHREAD_LARGEST : 0,
};

pid_t thread_control_tid(uint64_t address, thread_memory_reader *read, const void *context)
{
    pid_t tid;
    return read(context, address + CPU_PTHREAD_TID, &tid, sizeof tid) && tid > 0 ? tid : 0;
}

struct thread_control thread_control_find(uint64_t pointer, thread_memory_reader *read,
                                          const void *context)
{
    uint64_t selves[(FARTHEST - NEAREST) / sizeof(uint64_t) + 1], lowest = pointer - FARTHEST;
    if (!pointer || !read(context, lowest + CPU_PTHREAD_SELF, selves, sizeof selves))
        return (struct thread_control){0};
    for (size_t i = sizeof selves / sizeof *selves; i-- > 0;) {
        uint64_t address = lowest + i * sizeof *selves;
        if (thread_control_is_at(address, selves[i]))
            return (struct thread_control){address, thread_control_tid(address, read, context)};
    }
    return (struct thread_control){0};
}
