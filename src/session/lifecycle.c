#include "session/lifecycle.h"

#include <stdio.h>

#include "base/clock.h"

void lifecycle_begin_profiling(struct lifecycle *lifecycle, uint64_t duration)
{
    lifecycle->phase = PHASE_PROFILING;
    lifecycle->profiling_at = clock_now();
    lifecycle->profiling_at_unix = clock_read(CLOCK_REALTIME);
    lifecycle->deadline = duration == NEVER ? NEVER : lifecycle->profiling_at + duration;
}

void lifecycle_begin_detaching(struct lifecycle *lifecycle, const char *reason)
{
    lifecycle->phase = PHASE_DETACHING;
    lifecycle->detaching_at = clock_now();
    lifecycle->deadline = lifecycle->detaching_at + DETACH_TIMEOUT;
    snprintf(lifecycle->end_reason, sizeof lifecycle->end_reason, "%s", reason);
}

void lifecycle_begin_rescuing(struct lifecycle *lifecycle)
{
    lifecycle->phase = PHASE_RESCUING;
    lifecycle->deadline = NEVER;
}

uint64_t lifecycle_latest_time(const struct lifecycle *lifecycle)
{
    return lifecycle->phase == PHASE_DETACHING ? lifecycle->detaching_at : clock_now();
}
