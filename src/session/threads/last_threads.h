/* The threads of a process that a signal ends, or that exits from a crash handler. Each is read at
 * its exit stop, which the kernel makes even after SIGKILL. */
#pragma once

#include "probe/probe.h"
#include "report/recording.h"

/* All zeros is none. */
struct last_threads {
    recorded_threads list;
    size_t expected; /* how many lived when the first was read; 0 if the list came whole */
    uint64_t unwinds_until;
};

/* `had_crash_signal` is whether some thread of the process has had a fault or SIGABRT. */
void last_threads_on_exit(struct last_threads *threads, struct probe *probe,
                          const struct stop *stop, bool had_crash_signal);

/* A copy in order of tid, in which the owners of mutexes have been found. */
recorded_threads last_threads_record(const struct last_threads *threads);

/* How many threads died without a stack. */
size_t last_threads_count_unread(const struct last_threads *threads);

void last_threads_release(struct last_threads *threads);
