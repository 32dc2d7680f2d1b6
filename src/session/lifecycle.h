/* The phases of a session, and when each began.
 *
 *   STARTING ─► PROFILING ─► DETACHING        A run that fails to start skips PROFILING.
 *                                             A crash of ours leads from any phase to RESCUING.
 */
#pragma once

#include "output/run_info.h"

enum phase {
    PHASE_STARTING,  /* the first processes are being seized and armed */
    PHASE_PROFILING, /* samples are collected, and new processes are followed */
    PHASE_DETACHING, /* each process is being stopped, restored and let go */
    PHASE_RESCUING,  /* the same, from our crash handler */
};

/* All zeros is one that is starting. */
struct lifecycle {
    enum phase phase;
    uint64_t deadline;     /* when the present phase has lasted too long, or NEVER */
    uint64_t profiling_at; /* when PHASE_PROFILING began; 0 if it has not */
    uint64_t profiling_at_unix;
    uint64_t detaching_at;
    char end_reason[END_REASON_SIZE];
};

/* How long we wait for the threads to stop in order to attach. */
#define ATTACH_TIMEOUT (10 * SECOND)

/* How long detaching may make no progress before we look for another way to leave. */
#define DETACH_TIMEOUT (3 * SECOND)

/* `duration` may be NEVER. */
void lifecycle_begin_profiling(struct lifecycle *lifecycle, uint64_t duration);
void lifecycle_begin_detaching(struct lifecycle *lifecycle, const char *reason);
void lifecycle_begin_rescuing(struct lifecycle *lifecycle);

static inline bool phase_is_ending(enum phase phase)
{
    return phase == PHASE_DETACHING || phase == PHASE_RESCUING;
}

/* Now, or the time at which profiling ended. */
uint64_t lifecycle_latest_time(const struct lifecycle *lifecycle);
