#include "procfs/task_limit.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/cgroup_place.h"
#include "procfs/file.h"

/* Cuts `place->directory` short as it goes up. */
static uint64_t lowest_pids_max(struct cgroup_place *place)
{
    uint64_t lowest = UINT64_MAX;
    char *directory = place->directory;
    for (char *end = strchr(directory, '\0'); end && end >= directory + place->top;
         end = strrchr(directory, '/')) {
        *end = '\0';
        char *text = procfs_read(NULL, "%s/pids.max", directory);
        uint64_t limit = number_at(text, 10); /* 0 for "max" */
        free(text);
        if (limit)
            lowest = min_u64(lowest, limit);
    }
    return lowest;
}

uint64_t task_limit_read(void)
{
    struct rlimit of_user;
    uint64_t limit = getrlimit(RLIMIT_NPROC, &of_user) == 0 ? of_user.rlim_cur : UINT64_MAX;
    char *membership = procfs_read(NULL, "/proc/self/cgroup");
    if (!membership)
        return limit;
    struct cgroup_place place = cgroup_place_find("/proc", getpid(), membership, "pids");
    if (place.directory)
        limit = min_u64(limit, lowest_pids_max(&place));
    cgroup_place_release(&place);
    free(membership);
    return limit;
}
