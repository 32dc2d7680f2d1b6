/* Watches the processes' memory: for the timeline, the progress line and --dump-above. */
#pragma once

#include "cli/options.h"
#include "heap/heap.h"
#include "output/profile.h"
#include "procfs/cgroup.h"
#include "ptrace/tracer.h"

/* Times count from the start of the run. */
struct monitor {
    const struct options *options;
    const struct gauge *live;
    VEC(struct cgroup *) cgroups;
    const struct cgroup *watched; /* the target's, or NULL */
    uint64_t threshold;           /* 0 until it is known, and NEVER once it has been passed */
    timeline timeline;
    uint64_t step; /* of the timeline */
    bool shows_progress;
    uint64_t due, progress_due;
};

struct monitor monitor_create(const struct options *options, const struct gauge *live);
void monitor_release(struct monitor *monitor);

/* The memory cgroup of a process, or NULL. */
struct cgroup *monitor_find_cgroup(struct monitor *monitor, pid_t tid, bool is_target);

/* Does nothing before `due`. When memory first passes the threshold, returns a sentence about that,
 * for the caller to free. */
char *monitor_tick(struct monitor *monitor, const struct tracer *tracer, uint64_t time);

void monitor_finish(struct monitor *monitor, const struct tracer *tracer, uint64_t time);
