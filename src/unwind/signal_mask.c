#include "unwind/signal_mask.h"

#include <errno.h>
#include <signal.h>

static _Thread_local bool suppressed;

void masking_suppress(bool on)
{
    suppressed = on;
}

/* Takes the place of the C library's. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = suppressed ? 0 : pthread_sigmask(how, set, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}
