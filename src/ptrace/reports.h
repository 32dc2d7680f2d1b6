/* Finds the next wait status (a "report"), at a cost that does not grow with the number of threads.
 *
 * waitid(P_ALL), a "sweep", walks the kernel's list of all our tracees, always in the same order.
 * While that list is long, we ask by id instead: for the sender of the last SIGCHLD, and for the
 * threads that are expected to report. SIGCHLDs merge, so a sweep still follows, after a delay.
 *
 * Reports are only peeked at, with WNOWAIT, and vanish when the thread resumes. Consuming the
 * report of a signal-delivery stop would clear its signal, which would then be lost if we were
 * killed. */
#pragma once

#include <sys/queue.h>

#include "ptrace/tracer.h"

struct reports {
    TAILQ_HEAD(, thread) expected; /* they are polled in turn */
    size_t expected_count;
    pid_t announced;           /* by a SIGCHLD; or 0 */
    bool was_stirred;          /* since the last look, a SIGCHLD came or a thread became expected */
    uint64_t sweep_due;        /* NEVER if the last look for a report was a sweep that found none */
    size_t sweeps_with_report; /* in a row */
};

/* Also starts afresh after a crash. */
void reports_reset(struct tracer *tracer);

/* The thread is likely to report soon. This only saves time: every report is found without it. */
void reports_expect(struct tracer *tracer, struct thread *thread);
void reports_forget(struct tracer *tracer, struct thread *thread);

/* When it returns false, call it again at the next SIGCHLD, or at `sweep_due`. */
bool reports_peek(struct tracer *tracer, uint64_t now, siginfo_t *report);

bool thread_has_report(pid_t tid);
bool thread_reports_exit_stop(pid_t tid);

/* Consumes the wait status of a stop that so far was only peeked at. Returns true if it was that of
 * an exit stop, which a thread reaches if it is killed meanwhile. */
bool thread_consume_report(pid_t tid);
