#include "ptrace/ignored_signals.h"

#include "procfs/status.h"
#include "ptrace/internal.h"

/* Limits the threads checked, since each costs a read of /proc. The kernel prefers to wake the main
 * thread, which is listed first. */
#define MAX_THREADS 64

static bool may_be_woken(pid_t tid, int signal)
{
    struct status status = status_read(tid);
    return status.state == 'R' && !(status.blocked_signals & SIGNAL_BIT(signal));
}

void ignored_signal_interrupt_others(const struct thread *receiver, const siginfo_t *signal)
{
    const struct tracee *tracee = receiver->tracee;
    if (tracee->tracer->settings.has_traps || tracee->tracer->rescuing ||
        tracee->threads.count == 1 || signal->si_code == SI_TKILL)
        return;
    struct status status = status_read(receiver->tid);
    if (!status_ignores(&status, signal->si_signo))
        return;
    for (size_t i = 0; i < min_u64(tracee->threads.count, MAX_THREADS); i++) {
        const struct thread *other = tracee->threads.items[i];
        if (other != receiver && other->state == THREAD_RUNNING &&
            !restart_is_watching(&other->restart) && may_be_woken(other->tid, signal->si_signo))
            thread_interrupt(other);
    }
}
