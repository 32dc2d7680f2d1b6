/* A memory cgroup, of version 1 or 2. */
#pragma once

#include "base/common.h"

struct cgroup {
    char *membership; /* the text of /proc/PID/cgroup that led here */
    bool is_v1;
    char *directory;
    char *limiting; /* the directory, this or one above, with the lowest limit; or NULL */
    uint64_t limit; /* or 0 */
    long oom_kills, unclaimed;
    uint64_t last_kill; /* when we noticed it */
};

/* NULL if no memory controller is mounted for it. `proc` is where procfs is mounted. */
struct cgroup *cgroup_open(const char *proc, const char *membership);
void cgroup_destroy(struct cgroup *cgroup);

/* What counts against the limit, without the page cache, which the kernel can take back. */
uint64_t cgroup_usage(const struct cgroup *cgroup);

void cgroup_count_oom_kills(struct cgroup *cgroup);

/* For a member that SIGKILL has just ended: whether the OOM killer has a recent kill there that no
 * other member has accounted for. `cgroup` may be NULL. */
bool cgroup_claim_oom_kill(struct cgroup *cgroup);
