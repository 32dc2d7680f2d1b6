/* Finds the directory of a thread's cgroup, in whichever namespace has it mounted. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct cgroup_place {
    bool is_v1;
    bool is_foreign; /* it lies outside our cgroup namespace */
    char *directory; /* NULL if no mount shows it */
    size_t top;      /* the length of the part of `directory` that is the mount point */
    int mount;       /* a descriptor that `directory` goes through, or -1 */
};

/* `membership` is the text of the thread's /proc/TID/cgroup, and `proc` is where procfs is mounted.
 * `controller` is a name such as "memory". The directory stays readable after the thread has ended.
 */
struct cgroup_place cgroup_place_find(const char *proc, pid_t tid, const char *membership,
                                      const char *controller);
void cgroup_place_release(struct cgroup_place *place);
