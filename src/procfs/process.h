/* What /proc says about a process: its threads, children, name and auxiliary vector. */
#pragma once

#include <sys/types.h>

#include "procfs/file.h"

/* Appends the ids of the process's threads. */
MUST_CHECK int procfs_threads(pid_t pid, id_list *tids);

/* The same where procfs is mounted at `proc`. */
MUST_CHECK int procfs_threads_at(const char *proc, pid_t pid, id_list *tids);

/* A thread through which the process's memory can be read, or 0. The main thread may have exited.
 */
pid_t procfs_live_thread(pid_t pid);

/* Whether the process is gone, or all that is left is the zombie of its main thread. */
bool procfs_is_over(pid_t pid);

/* Appends the children of all its threads. */
void procfs_children(pid_t pid, id_list *children);

/* One entry of the auxiliary vector, or 0. */
uint64_t procfs_auxv(pid_t tid, uint64_t type);

/* The short name, and the command line joined by spaces, for the caller to free. Never NULL. */
char *procfs_name(pid_t pid);
char *procfs_command(pid_t pid);
