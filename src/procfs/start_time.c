#include "procfs/start_time.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "procfs/file.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. The name is in parentheses, and may hold any
 * character. */
#define NAME_FIELD 2
#define START_FIELD 22

uint64_t procfs_start_ticks(pid_t pid)
{
    char *text = procfs_read(NULL, "/proc/%d/stat", pid);
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int field = NAME_FIELD; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    uint64_t ticks;
    bool known = at && number_take(&at, 10, &ticks);
    free(text);
    return known ? ticks : 0;
}

uint64_t procfs_start_time(pid_t pid)
{
    uint64_t ticks = procfs_start_ticks(pid);
    if (!ticks)
        return 0;
    uint64_t boot = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    return boot + ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
