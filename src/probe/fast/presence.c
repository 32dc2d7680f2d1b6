#include "probe/fast/presence.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define RETRY_INTERVAL (50 * MICROSECOND)

static void *sleep_on_futex(void *context)
{
    struct presence *presence = context;
    _Atomic uint32_t *word = &presence->shared->presence;
    for (uint32_t value = *word; !presence->is_ending; value = *word)
        syscall(SYS_futex, word, FUTEX_WAIT, value, NULL);
    return NULL;
}

int presence_start(struct presence *presence, struct gate_shared *shared, struct failure *why)
{
    *presence = (struct presence){.shared = shared};
    if ((errno = pthread_create(&presence->thread, NULL, sleep_on_futex, presence))) {
        presence->shared = NULL;
        return fail_errno(why, "cannot start a thread");
    }
    const struct timespec interval = clock_timespec(RETRY_INTERVAL);
    while (syscall(SYS_futex, &shared->presence, FUTEX_REQUEUE, 0, 1L, &shared->presence) == 0)
        nanosleep(&interval, NULL);
    shared->has_presence = true;
    return 0;
}

void presence_stop(struct presence *presence)
{
    if (!presence->shared)
        return;
    presence->is_ending = true;
    /* The target can write to the futex, and so undo a change of it. */
    struct timespec deadline;
    do {
        presence->shared->presence++;
        syscall(SYS_futex, &presence->shared->presence, FUTEX_WAKE, INT_MAX);
        deadline = clock_timespec(clock_read(CLOCK_REALTIME) + RETRY_INTERVAL);
    } while (pthread_timedjoin_np(presence->thread, NULL, &deadline) == ETIMEDOUT);
    presence->shared = NULL;
}
