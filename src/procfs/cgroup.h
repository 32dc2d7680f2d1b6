/* A memory cgroup, of version 1 or 2. */
#pragma once

#include "base/common.h"

struct cgroup;

/* `membership` is the text of /proc/PID/cgroup, and `proc` is where procfs is mounted. NULL if no
 * memory controller is mounted for that cgroup. */
struct cgroup *cgroup_open(const char *proc, const char *membership);
void cgroup_destroy(struct cgroup *cgroup);

/* Whether the cgroup was opened for this text of /proc/PID/cgroup. */
bool cgroup_matches(const struct cgroup *cgroup, const char *membership);

/* The lowest memory limit of the cgroup and its ancestors, or 0 if there is none. */
uint64_t cgroup_limit(const struct cgroup *cgroup);

/* What counts against the limit, without the page cache, which the kernel can take back. */
uint64_t cgroup_usage(const struct cgroup *cgroup);

/* Reads the kernel's count of OOM kills. Call it regularly, so that we know when each happened. */
void cgroup_count_oom_kills(struct cgroup *cgroup);

/* Call this when SIGKILL has just ended a process in the cgroup. Returns true, and claims the kill,
 * if the cgroup has a recent OOM kill that no other process has claimed. `cgroup` may be NULL. */
bool cgroup_claim_oom_kill(struct cgroup *cgroup);
