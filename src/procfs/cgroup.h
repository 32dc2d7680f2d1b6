/* A memory cgroup, of version 1 or 2. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct cgroup;

/* `membership` is the text of the live thread's /proc/TID/cgroup, and `proc` is where procfs is
 * mounted. */
struct cgroup *cgroup_open(const char *proc, pid_t tid, const char *membership);
void cgroup_destroy(struct cgroup *cgroup);

/* Whether the cgroup was opened for this text of /proc/PID/cgroup. */
bool cgroup_matches(const struct cgroup *cgroup, const char *membership);

/* False if neither we nor the thread have its memory controller mounted. Nothing is then known of
 * its limit or its OOM kills. */
bool cgroup_is_visible(const struct cgroup *cgroup);

/* Whether it lies outside our cgroup namespace. */
bool cgroup_is_foreign(const struct cgroup *cgroup);

/* The lowest memory limit of the cgroup and its ancestors, or 0 if there is none. It is as of
 * cgroup_open(), or of the last cgroup_read_limit(). */
uint64_t cgroup_limit(const struct cgroup *cgroup);
void cgroup_read_limit(struct cgroup *cgroup);

/* What counts against that limit, which must exist. It leaves out what the kernel can take back:
 * the page cache, and its own caches. */
uint64_t cgroup_usage(const struct cgroup *cgroup);

/* How much more the cgroup can take before it meets any limit; UINT64_MAX if there is none. */
uint64_t cgroup_room(const struct cgroup *cgroup);

/* Whether the OOM killer ends all of its processes when it picks one (memory.oom.group). */
bool cgroup_dies_together(const struct cgroup *cgroup);

/* Reads the kernel's count of OOM kills. Call it regularly, so that we know when each happened. */
void cgroup_count_oom_kills(struct cgroup *cgroup);

/* Call this when SIGKILL has just ended a process in the cgroup. Returns true, and claims the kill,
 * if the cgroup has a recent OOM kill that no other process has claimed. `cgroup` may be NULL. */
bool cgroup_claim_oom_kill(struct cgroup *cgroup);
