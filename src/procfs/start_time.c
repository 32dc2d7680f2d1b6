#include "procfs/start_time.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "procfs/file.h"

#define START_FIELD 22

uint64_t procfs_start_ticks(pid_t pid)
{
    char directory[32];
    snprintf(directory, sizeof directory, "/proc/%d", pid);
    return procfs_stat_field(directory, START_FIELD);
}

uint64_t procfs_start_time(pid_t pid)
{
    uint64_t ticks = procfs_start_ticks(pid);
    if (!ticks)
        return 0;
    uint64_t boot = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    return boot + ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
