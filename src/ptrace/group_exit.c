#include "ptrace/group_exit.h"

#include <sched.h>

#include "base/clock.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

/* The thread needs microseconds, but may first have to wait for a CPU or for its cgroup's quota. */
#define LONGEST_WAIT (250 * MILLISECOND)

/* A read of the status would double the cost of a signal with fast breakpoints. Their threads
 * seldom stop, so there only the first signal of each number is checked. */
bool group_exit_follows_signal(const struct thread *receiver, int signal)
{
    struct tracee *tracee = receiver->tracee;
    const struct tracer *tracer = tracee->tracer;
    if (!signal || tracee->threads.count == 1 || tracer->rescuing ||
        (!tracer->settings.has_traps && tracee->checked_signals & SIGNAL_BIT(signal)))
        return false;
    tracee->checked_signals |= SIGNAL_BIT(signal);
    struct status status = status_read(receiver->tid);
    return status_dies_of(&status, signal);
}

/* A thread that dumps core kills the others first, and reports only after the dump. */
static bool has_killed_others(const struct thread *thread)
{
    return thread_has_report(thread->tid) ||
           (!thread->tracee->tracer->rescuing && status_read(thread->tid).is_dumping_core);
}

void group_exit_await(const struct thread *thread)
{
    uint64_t deadline = clock_now() + LONGEST_WAIT;
    while (!has_killed_others(thread) && clock_now() < deadline)
        sched_yield();
}
