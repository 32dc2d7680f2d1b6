/* How much memory a process has, as the kernel counts it. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* In bytes. */
struct memory_usage {
    bool known;
    int64_t anonymous, file, shared; /* resident */
    int64_t swap;
    int64_t mapped;  /* private and writable, resident or not */
    int64_t threads; /* a count */
};

/* `ours` is memory that the profiler shares with the process, which is left out. */
struct memory_usage memory_usage_read(pid_t tid, struct range ours);

/* In bytes. */
struct rss {
    uint64_t all, anonymous;
};

/* Quicker than memory_usage_read(). Both are 0 if the thread is gone. */
struct rss memory_usage_rss(pid_t tid);
