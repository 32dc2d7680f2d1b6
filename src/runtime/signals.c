#include "runtime/signals.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log_queue.h"
#include "runtime/crash.h"

struct signals {
    int fd;
    sigset_t inherited_mask;
    bool children_were_ignored;
};

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_open(struct signals **opened, struct failure *why)
{
    struct signals *signals = *opened = xzalloc(1, sizeof *signals);
    sigset_t set;
    sigfillset(&set);
    crash_remove_signals(&set);
    sigdelset(&set, SIGCONT);
    sigdelset(&set, SIGURG);
    sigdelset(&set, SIGWINCH);
    if (is_ignored(SIGHUP)) /* nohup */
        sigdelset(&set, SIGHUP);

    /* While SIGCHLD is ignored, the kernel reports no stops and keeps no exit status. */
    signals->children_were_ignored = is_ignored(SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &set, &signals->inherited_mask);
    signals->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return signals->fd < 0 ? fail_errno(why, "cannot wait for signals") : 0;
}

void signals_destroy(struct signals *signals)
{
    if (signals && signals->fd >= 0)
        close(signals->fd);
    free(signals);
}

int signals_fd(const struct signals *signals)
{
    return signals->fd;
}

bool signals_next(const struct signals *signals, struct signalfd_siginfo *signal)
{
    if (read(signals->fd, signal, sizeof *signal) != sizeof *signal)
        return false;
    if (signal->ssi_signo == SIGTERM)
        log_queue_limit_flush();
    return true;
}

void signals_restore(const struct signals *signals)
{
    if (signals->children_were_ignored)
        signal(SIGCHLD, SIG_IGN);
    pthread_sigmask(SIG_SETMASK, &signals->inherited_mask, NULL);
}

static _Atomic uint64_t ignore_repeats_until;

static void quit(int number)
{
    if (number == SIGTERM)
        log_queue_limit_flush();
    if (clock_now() < ignore_repeats_until)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void signals_allow_quitting(bool on)
{
    ignore_repeats_until = clock_now() + SECOND;
    const int quitting[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(quitting); i++) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, quitting[i]);
        sigaction(quitting[i], &(struct sigaction){.sa_handler = quit, .sa_flags = SA_RESTART},
                  NULL);
        pthread_sigmask(on ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
    }
}
