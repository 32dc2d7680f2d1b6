/* What the kernel says about one task, a thread, besides its status file. */
#pragma once

#include <sys/types.h>

#include "procfs/status.h"

/* The kernel's PF_ flags for the thread whose /proc directory this is, or 0. */
uint64_t task_flags(const char *directory);

/* Whether the kernel made this thread to work for the process, as it does for io_uring and vhost.
 * Such a thread never runs the process's code. */
bool task_is_kernel_worker(pid_t tid, const struct status *status);

/* Whether the thread has left the process's code for good, or is gone. */
bool task_is_exiting(pid_t tid);

/* Where a thread that sleeps in the kernel left the process's code. */
struct kernel_entry {
    long syscall; /* -1 after a page fault or an interrupt */
    uint64_t sp, pc;
    uint64_t arguments[6]; /* of the system call */
};

/* False if the thread is runnable, or if we may not read that. */
bool task_read_kernel_entry(pid_t tid, struct kernel_entry *entry);

/* Whether the system call makes a task: it is clone, fork or one of their kin. */
bool task_is_made_by(long syscall);

/* Whether two threads use the same address space. */
bool task_shares_memory(pid_t one, pid_t other);
