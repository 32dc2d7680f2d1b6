#include "unwind/signal_mask.h"

#include <errno.h>
#include <signal.h>

static _Thread_local bool frozen;

void signal_mask_freeze(bool on)
{
    frozen = on;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = frozen ? 0 : pthread_sigmask(how, set, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}
