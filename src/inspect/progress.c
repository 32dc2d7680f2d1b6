#include "inspect/progress.h"

#define POLL_PERIOD (50 * MILLISECOND)

void progress_begin(struct progress *progress, const char *stage, uint64_t total)
{
    progress->stage = stage;
    progress->done = 0;
    progress->total = max_u64(total, 1);
}

bool progress_advance(struct progress *progress, uint64_t units)
{
    if (progress_has_stopped(progress))
        return false;
    uint64_t now = clock_now();
    progress->done = min_u64(progress->done + units, progress->total);
    if (now >= progress->deadline) {
        progress->state = PROGRESS_TIMED_OUT;
    } else if (progress->poll && now >= progress->next_poll) {
        double fraction = (double)progress->done / (double)max_u64(progress->total, 1);
        progress->next_poll = now + POLL_PERIOD;
        if (!progress->poll(progress->context, progress->stage, fraction))
            progress->state = PROGRESS_CANCELLED;
    }
    return !progress_has_stopped(progress);
}
