/* When a process started. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* In clock ticks since the boot, or 0 if it cannot be read. It tells a process from an earlier one
 * with its pid. */
uint64_t procfs_start_ticks(pid_t pid);

/* In nanoseconds of CLOCK_REALTIME, to the clock tick; or 0 if it cannot be read. */
uint64_t procfs_start_time(pid_t pid);
