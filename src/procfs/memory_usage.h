/* How much memory a process has, as the kernel sees it. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* In bytes, or the change in them. */
struct footprint {
    bool known;
    int64_t anonymous, file, shared; /* resident */
    int64_t swap;
    int64_t mapped; /* private and writable, whether it was touched or not */
    int64_t threads;
};

/* `ours` is shared memory of the profiler's, which is left out. */
struct footprint footprint_read(pid_t tid, struct range ours);

/* In bytes. Quicker to read than a footprint. */
struct resident {
    uint64_t all, anonymous;
};

struct resident footprint_resident(pid_t tid);
