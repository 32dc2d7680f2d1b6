/* How far long work has come, and whether it may go on. */
#pragma once

#include "base/clock.h"

enum progress_state {
    PROGRESS_RUNNING,
    PROGRESS_TIMED_OUT,
    PROGRESS_CANCELLED,
};

/* Its maker sets the first three fields, and leaves the rest zero. */
struct progress {
    uint64_t deadline; /* by clock_now(), or NEVER */
    /* Called about 20 times a second, unless it is NULL. `stage` reads like "reading the heap".
     * Returning false cancels the work. */
    bool (*poll)(void *context, const char *stage, double fraction);
    void *context;

    enum progress_state state;
    const char *stage;
    uint64_t done, total, next_poll;
};

/* Starts a stage that has so many units of work. */
void progress_begin(struct progress *progress, const char *stage, uint64_t total);

/* Returns whether to go on. It reads the clock, so call it about once for each window of memory. */
bool progress_advance(struct progress *progress, uint64_t units);

static inline bool progress_has_stopped(const struct progress *progress)
{
    return progress->state != PROGRESS_RUNNING;
}
