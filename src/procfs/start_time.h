/* When a process started. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* In nanoseconds of CLOCK_REALTIME, to the clock tick; or 0 if it cannot be read. */
uint64_t procfs_start_time(pid_t pid);
