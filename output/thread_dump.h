/* The threads of a process as text, so that every report words them alike. */
#pragma once

#include "base/buffer.h"
#include "output/thread_groups.h"

/* Such as "sleeping in futex, waiting for mutex 0x4040, held by 12 (worker)". The caller frees it.
 */
char *describe_thread_state(const struct profile_process *process,
                            const struct thread_info *thread);

/* Appends a line for each cycle of threads that wait for each other's mutexes, and for each mutex
 * whose owner is gone. Returns the number of lines. */
size_t thread_dump_put_deadlocks(struct buffer *out, const struct profile_process *process);

/* Appends the tids, names and states of a group. Threads with the same name and state share a line.
 */
void thread_dump_put_members(struct buffer *out, const struct profile_process *process,
                             const thread_list *group);

/* Appends the lines on deadlocks, and then each stack with the threads that have it, in the order
 * of thread_groups_find(). An empty line comes before each part. The stack of thread `except` is
 * left out, unless that is 0. */
void thread_dump_put(struct buffer *out, const struct profile *profile,
                     const struct profile_process *process, pid_t except);

/* The report of the command `stacks`: a heading and the dump of each process, and the warnings. A
 * thread that crashed comes first. */
void thread_dump_put_report(struct buffer *out, const struct profile *profile);
