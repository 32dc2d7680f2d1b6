/* Finds a thread of an untraced process by its thread pointer, through the id that glibc keeps in
 * the thread's control block. A later thread may get the same block, and no stop tells when. */
#pragma once

#include "base/map.h"
#include "ptrace/tracer.h"

/* The most threads that are remembered. After that all are forgotten, and are found again. */
#define UNTRACED_MAX_THREADS 16384

/* All zeros is an empty table. */
struct untraced_threads {
    struct map by_pointer;
    struct map by_own_tid;       /* pid_t; only for a process in another pid namespace */
    uint64_t drain, prior_drain; /* the last two values of `now` */
    uint64_t next_listing;
};

/* The thread that made a call, or 0 if that is in doubt. `now` is as for thread_names_find(). With
 * `is_parked`, the thread still waits in that call. */
pid_t untraced_threads_find(struct untraced_threads *threads, const struct tracee *tracee,
                            uint64_t pointer, bool is_parked, uint64_t now);

void untraced_threads_release(struct untraced_threads *threads);
