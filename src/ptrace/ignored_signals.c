#include "ptrace/ignored_signals.h"

#include <sys/ptrace.h>

#include "procfs/status.h"
#include "ptrace/internal.h"

/* Limits the threads checked, since each costs a read of /proc. The kernel prefers to wake the main
 * thread, which is listed first. */
#define MAX_THREADS 64

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))

static bool is_ignored(pid_t tid, int signal)
{
    struct status status = status_read(tid);
    return (status.ignored_signals | (IGNORED_BY_DEFAULT & ~status.caught_signals)) & BIT(signal);
}

static bool may_be_woken(pid_t tid, int signal)
{
    struct status status = status_read(tid);
    return status.state == 'R' && !(status.blocked_signals & BIT(signal));
}

void ignored_signal_interrupt_others(const struct thread *receiver, const siginfo_t *signal)
{
    const struct tracee *tracee = receiver->tracee;
    if (tracee->tracer->every_syscall || tracee->tracer->rescuing || tracee->threads.count == 1 ||
        signal->si_code == SI_TKILL || !is_ignored(receiver->tid, signal->si_signo))
        return;
    for (size_t i = 0; i < min_u64(tracee->threads.count, MAX_THREADS); i++) {
        const struct thread *other = tracee->threads.items[i];
        if (other != receiver && other->state == THREAD_RUNNING &&
            !restart_is_watching(&other->restart) && may_be_woken(other->tid, signal->si_signo))
            ptrace(PTRACE_INTERRUPT, other->tid, 0, 0);
    }
}
