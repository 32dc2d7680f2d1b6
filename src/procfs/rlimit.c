#include "procfs/rlimit.h"

#include <string.h>

#include "base/number.h"
#include "procfs/file.h"

uint64_t rlimit_read(pid_t tid, const char *name)
{
    char *limits = procfs_read(NULL, "/proc/%d/limits", tid);
    const char *line = limits ? strstr(limits, name) : NULL;
    const char *value = line ? line + strlen(name) : NULL;
    uint64_t limit = RLIMIT_NONE;
    number_take(&value, 10, &limit);
    free(limits);
    return limit;
}
