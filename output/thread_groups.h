/* A process's threads, grouped by their stacks, and the cycles in which they wait for mutexes. */
#pragma once

#include "output/profile.h"

typedef VEC(const struct profile_thread *) thread_list;
typedef VEC(thread_list) thread_lists;

/* Each list has the threads with one stack. In a list and among the lists, deadlocked threads come
 * first, then those that wait for a mutex whose owner is gone, then other waiters for a mutex, and
 * then the largest groups. The thread `except` is left out, unless that is 0. */
thread_lists thread_groups_find(const struct profile_process *process, pid_t except);

/* Each list is one cycle: a thread waits for the next, and the last for the first. */
thread_lists thread_cycles_find(const struct profile_process *process);

/* Whether one of the cycle's waits has a deadline, which will break the cycle. */
bool thread_cycle_times_out(const thread_list *cycle);

/* The threads of the cycles that never time out, and those that wait without a deadline for a mutex
 * whose owner is gone. The caller frees the list. */
thread_list thread_endless_waiters_find(const struct profile_process *process);

void thread_lists_release(thread_lists *lists);

/* NULL if the process has no such thread. */
const struct profile_thread *profile_find_thread(const struct profile_process *process, pid_t tid);
