#include "ptrace/reports.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "ptrace/internal.h"

#define PEEK (WEXITED | WNOHANG | WNOWAIT | __WALL)

/* A sweep of this many threads costs no more than a few polls. */
#define FEW_THREADS 128

/* A sweep takes from 20 to 150 ns for each thread, the more when the caches are cold. */
#define SWEEP_DELAY_PER_THREAD MICROSECOND

/* If nothing has stirred, a report can be waiting only because another thread of ours took its
 * SIGCHLD. That is so rare that the delay may be this many times as long. */
#define QUIET_FACTOR 10

/* A thread is no longer expected after this many polls in vain. */
#define POLLS_PER_THREAD 16

/* A sweep ends at the first report, so busy threads can hide the rest. After this many such sweeps
 * at the most, every thread is polled once. */
#define MOST_SWEEPS_WITH_REPORT 16

void reports_reset(struct tracer *tracer)
{
    tracer->reports = (struct reports){.sweep_due = NEVER};
    TAILQ_INIT(&tracer->reports.expected);
    MAP_EACH (slot, &tracer->threads)
        (*(struct thread **)map_value_at(&tracer->threads, slot))->polls_left = 0;
}

static void enqueue(struct reports *reports, struct thread *thread, unsigned polls)
{
    if (!thread->polls_left) {
        TAILQ_INSERT_TAIL(&reports->expected, thread, among_expected);
        reports->expected_count++;
    }
    thread->polls_left = (unsigned)max_u64(thread->polls_left, polls);
}

void reports_expect(struct tracer *tracer, struct thread *thread)
{
    tracer->reports.was_stirred = true;
    if (tracer->threads.count > FEW_THREADS)
        enqueue(&tracer->reports, thread, POLLS_PER_THREAD);
}

void reports_forget(struct tracer *tracer, struct thread *thread)
{
    if (!thread->polls_left)
        return;
    TAILQ_REMOVE(&tracer->reports.expected, thread, among_expected);
    tracer->reports.expected_count--;
    thread->polls_left = 0;
}

void tracer_note_child_signal(struct tracer *tracer, pid_t sender)
{
    tracer->reports.announced = sender;
    tracer->reports.was_stirred = true;
}

/* __WNOTHREAD leaves the children of our other threads to those threads. */
static bool peek(idtype_t which, pid_t id, siginfo_t *report)
{
    report->si_pid = 0;
    return waitid(which, (id_t)id, report, PEEK | __WNOTHREAD) == 0 && report->si_pid != 0;
}

static bool poll_announced(struct reports *reports, siginfo_t *report)
{
    pid_t sender = reports->announced;
    reports->announced = 0;
    return sender > 0 && peek(P_PID, sender, report);
}

static bool poll_expected(struct tracer *tracer, siginfo_t *report)
{
    struct reports *reports = &tracer->reports;
    for (size_t turns = reports->expected_count; turns > 0; turns--) {
        struct thread *thread = TAILQ_FIRST(&reports->expected);
        unsigned polls_left = thread->polls_left - 1;
        reports_forget(tracer, thread);
        if (thread->state == THREAD_HELD)
            continue;
        if (peek(P_PID, thread->tid, report))
            return true;
        if (polls_left)
            enqueue(reports, thread, polls_left);
    }
    return false;
}

static void poll_all_once(struct tracer *tracer)
{
    MAP_EACH (slot, &tracer->threads)
        enqueue(&tracer->reports, *(struct thread **)map_value_at(&tracer->threads, slot), 1);
}

static uint64_t sweep_delay(const struct tracer *tracer)
{
    return tracer->threads.count * SWEEP_DELAY_PER_THREAD;
}

/* A sweep that finds what no poll would have found is repeated at once. */
static bool sweep(struct tracer *tracer, uint64_t now, siginfo_t *report)
{
    struct reports *reports = &tracer->reports;
    size_t count = tracer->threads.count;
    if (!peek(P_ALL, 0, report)) {
        reports->sweep_due = NEVER;
        reports->sweeps_with_report = 0;
        return false;
    }
    const struct thread *found = thread_find(tracer, report->si_pid);
    if (found && found->polls_left)
        reports->sweep_due = now + sweep_delay(tracer);
    if (count > 1 && ++reports->sweeps_with_report > min_u64(count / 8, MOST_SWEEPS_WITH_REPORT)) {
        poll_all_once(tracer);
        reports->sweep_due = now + sweep_delay(tracer);
        reports->sweeps_with_report = 0;
    }
    return true;
}

bool reports_peek(struct tracer *tracer, uint64_t now, siginfo_t *report)
{
    struct reports *reports = &tracer->reports;
    if (tracer->threads.count <= FEW_THREADS)
        return poll_expected(tracer, report) || sweep(tracer, now, report);
    if (now >= reports->sweep_due)
        return sweep(tracer, now, report);
    uint64_t delay = sweep_delay(tracer) * (reports->was_stirred ? 1 : QUIET_FACTOR);
    reports->sweep_due = min_u64(reports->sweep_due, now + delay);
    reports->was_stirred = false;
    return poll_announced(reports, report) || poll_expected(tracer, report);
}

bool tracer_is_tracing(pid_t tid)
{
    siginfo_t info;
    return waitid(P_PID, (id_t)tid, &info, PEEK) == 0;
}

bool thread_has_report(pid_t tid)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)tid, &info, PEEK);
    return info.si_pid != 0;
}

bool thread_reports_exit_stop(pid_t tid)
{
    siginfo_t report;
    return peek(P_PID, tid, &report) && report.si_code == CLD_TRAPPED &&
           report.si_status >> 8 == PTRACE_EVENT_EXIT;
}

bool thread_consume_report(pid_t tid)
{
    /* No WEXITED: if the thread has died since the peek, its exit must still be reported. */
    siginfo_t info = {0};
    waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL);
    return info.si_status >> 8 == PTRACE_EVENT_EXIT;
}
