/* Reads the threads of one process, whether they are in a ptrace stop, in the kernel or in a core
 * file. */
#pragma once

#include "base/map.h"
#include "base/warnings.h"
#include "session/threads/description.h"

/* All zeros but for the first four fields. */
struct thread_reader {
    pid_t pid;
    const struct address_space *space;
    /* The stack lasts until the next call. */
    const struct stack *(*unwind)(void *context, const struct unwind_request *request);
    void *context;

    struct map before; /* by tid */
    /* What thread_reader_look() saw. No stop reaches a thread in an uninterruptible wait. A hold
     * does without such a thread, but not if it waits in vfork(), clone() or execve(). */
    bool has_uninterruptible, would_delay_hold;
};

/* Call this just before the stop. It notes the states, which a stop hides, and the names, for which
 * the stop would be longer. */
void thread_reader_look(struct thread_reader *reader);

/* Appends every thread, and finds the owners of mutexes. A thread that is in no ptrace stop has the
 * stack that the few registers in /proc lead to, and none if it runs; a warning counts those. */
void thread_reader_read_all(const struct thread_reader *reader, recorded_threads *threads,
                            struct warnings *warnings);

/* For a thread whose registers are at hand, as in a core file. */
struct recorded_thread thread_reader_read_still(const struct thread_reader *reader, pid_t tid,
                                                const struct registers *registers);

void thread_reader_release(struct thread_reader *reader);
