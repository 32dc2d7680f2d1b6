#include "ptrace/ignored_signals.h"

#include "procfs/status.h"
#include "ptrace/internal.h"

/* Limits the threads checked, since each costs a read of /proc. The kernel prefers to wake the main
 * thread, which is listed first. */
#define MAX_THREADS 64

/* A thread that we watch, with PTRACE_SYSCALL, needs no check, and costs nothing while it sleeps.
 * The stops that begin and end a watch cost about as much as this many checks. */
#define CHECKS_BEFORE_WATCH 8

/* The kernel sends SIGPIPE to the thread whose call fails, as if the process had called kill(). */
static bool is_for_receiver_alone(const struct thread *receiver, const siginfo_t *signal,
                                  const struct registers *registers)
{
    if (signal->si_signo != SIGPIPE || signal->si_code != SI_USER)
        return signal->si_code == SI_TKILL;
    return signal->si_pid == tracee_namespace_pid(receiver->tracee) &&
           registers_syscall(registers) >= 0 && (long)registers_result(registers) == -EPIPE;
}

static void check(struct thread *thread, int signal)
{
    struct status status = status_read(thread->tid);
    if (status.state == 'R' && !(status.blocked_signals & SIGNAL_BIT(signal)))
        thread_interrupt(thread);
    thread->times_found_asleep = status.state == 'S' ? thread->times_found_asleep + 1 : 0;
    if (thread->times_found_asleep < CHECKS_BEFORE_WATCH)
        return;
    thread->times_found_asleep = 0;
    struct kernel_entry call;
    if (task_read_kernel_entry(thread->tid, &call) && restart_is_seamless(&call)) {
        restart_watch_next_call(&thread->restart);
        thread_interrupt(thread);
    }
}

void ignored_signal_interrupt_others(const struct thread *receiver, const siginfo_t *signal,
                                     const struct registers *registers)
{
    const struct tracee *tracee = receiver->tracee;
    if (tracee->tracer->settings.has_traps || tracee->tracer->rescuing ||
        tracee->threads.count == 1 || is_for_receiver_alone(receiver, signal, registers))
        return;
    struct thread *unwatched[MAX_THREADS];
    size_t count = 0;
    for (size_t i = 0; i < min_u64(tracee->threads.count, MAX_THREADS); i++) {
        struct thread *other = tracee->threads.items[i];
        if (other != receiver && other->state == THREAD_RUNNING &&
            !restart_is_watching(&other->restart))
            unwatched[count++] = other;
    }
    if (!count)
        return;
    struct status status = status_read(receiver->tid);
    if (!status_ignores(&status, signal->si_signo))
        return;
    for (size_t i = 0; i < count; i++)
        check(unwatched[i], signal->si_signo);
}
