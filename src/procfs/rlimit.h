/* The resource limits of another process. prlimit() would need CAP_SYS_RESOURCE for a process of
 * another user. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

#define RLIMIT_NONE UINT64_MAX

/* The soft limit of that name in /proc/PID/limits, such as "Max stack size"; RLIMIT_NONE if it is
 * unlimited or cannot be read. */
uint64_t rlimit_read(pid_t tid, const char *name);
