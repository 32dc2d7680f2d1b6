/* How much memory a process has, as the kernel counts it. */
#pragma once

#include <sys/types.h>

#include "procfs/status.h"

/* In bytes. */
struct memory_usage {
    bool known;
    int64_t anonymous, file, shared; /* resident */
    int64_t swap;
    int64_t mapped;  /* private and writable, resident or not */
    int64_t threads; /* a count */
    int64_t ours;    /* resident, and left out of `shared` */
};

/* `status` is the thread's. `ours` is memory that the profiler shares with the process, which is
 * left out. */
struct memory_usage memory_usage_read(pid_t tid, struct status status, struct range ours);

/* In bytes. */
struct rss {
    uint64_t all, anonymous;
};

/* Quicker than memory_usage_read(). Both are 0 if the thread is gone. */
struct rss memory_usage_rss(pid_t tid);

/* How much memory the profiler can take without causing an OOM kill, in bytes. */
struct memory_room {
    uint64_t free;      /* under its cgroups' limits, and on the machine */
    uint64_t limit;     /* the lowest of those limits, or UINT64_MAX */
    bool dies_together; /* an OOM kill of ours would end the rest of our cgroup too */
};

/* A target outside our cgroup namespace may share a limit with us that neither side can see, such
 * as that of a pod. So its room then counts as ours. `target` may be 0. */
struct memory_room memory_room_read(pid_t target);

/* The part of it that we may take at a time while processes run, which may be growing. It is small
 * enough that one of them can still reach the early dump. */
uint64_t memory_room_spare(struct memory_room room);

/* The same when no early dump is to come. */
static inline uint64_t memory_room_quarter(struct memory_room room)
{
    return room.free / 4;
}

/* The same while the process that matters stands still, and so cannot grow. */
static inline uint64_t memory_room_half(struct memory_room room)
{
    return room.free / 2;
}

/* Sets our own oom_score_adj, and returns the one before. At OOM_SCORE_ADJ_MAX the OOM killer takes
 * us first. Going back to the one before needs no privilege. */
int memory_set_oom_score(int score);
