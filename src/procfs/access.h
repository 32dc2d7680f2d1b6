/* Whether a process can be traced, and if not, the cause and the remedy. Nothing here touches the
 * process. Causes read well after "cannot attach to PID (NAME): ". */
#pragma once

#include <sys/types.h>

#include "base/failure.h"

/* Finds the process that `id`, a process or a thread, belongs to. Refuses what plainly cannot be
 * traced: no such process, a zombie, a kernel thread, a 32-bit process, ourselves, one that is
 * traced already, one that we have no permission for, and any if access_system_check() fails.
 * `proc` is where procfs is mounted. */
MUST_CHECK int access_check(const char *proc, pid_t id, pid_t *pid, struct failure *why);

/* The same for reading its memory, which another tracer does not prevent. */
MUST_CHECK int access_check_reading(const char *proc, pid_t id, pid_t *pid, struct failure *why);

/* Explains why PTRACE_SEIZE failed with `error`. Always fails. */
int access_explain(const char *proc, pid_t pid, int error, struct failure *why);

/* The same for opening /proc/PID/mem. */
int access_explain_reading(const char *proc, pid_t pid, int error, struct failure *why);
