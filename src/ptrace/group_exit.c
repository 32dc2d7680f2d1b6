#include "ptrace/group_exit.h"

#include <sched.h>

#include "base/clock.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

/* The thread needs microseconds, but may first have to wait for a CPU or for its cgroup's quota. */
#define LONGEST_WAIT (250 * MILLISECOND)

/* With fast breakpoints a check would double the cost of a signal, and the other threads are seldom
 * in a stop. So a signal that a process keeps getting is taken to be harmless, at the risk of one
 * thread's stack. This many checks allow for a handler that raises its signal again. */
#define CHECKS_WITHOUT_TRAPS 16

bool group_exit_follows_signal(const struct thread *receiver, int signal)
{
    struct tracee *tracee = receiver->tracee;
    const struct tracer *tracer = tracee->tracer;
    if (!signal || tracee->threads.count == 1 || tracer->rescuing ||
        tracee->signal_checks[signal] == CHECKS_WITHOUT_TRAPS)
        return false;
    tracee->signal_checks[signal] += !tracer->settings.has_traps;
    struct status status = status_read(receiver->tid);
    return status_dies_of(&status, signal);
}

/* A thread that dumps core kills the others first, and reports only after the dump. One that is not
 * traced never reports. */
static bool has_killed_others(const struct tracer *tracer, pid_t tid)
{
    if (thread_has_report(tid))
        return true;
    if (tracer->rescuing)
        return false;
    struct status status = status_read(tid);
    return status.is_dumping_core || !status.has_memory;
}

void group_exit_await(const struct tracer *tracer, pid_t tid)
{
    uint64_t deadline = clock_now() + LONGEST_WAIT;
    while (!has_killed_others(tracer, tid) && clock_now() < deadline)
        sched_yield();
}
