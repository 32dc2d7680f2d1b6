/* Recovers the state of the traced threads after a crash of ours. */
#include <errno.h>
#include <sys/ptrace.h>

#include "ptrace/internal.h"

static void recover(struct tracer *tracer, struct thread *thread)
{
    siginfo_t stop = {0};
    ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &stop);
    if (!tracer_is_tracing(thread->tid)) {
        thread_destroy(tracer, thread);
    } else if (stop.si_code >> 8 == PTRACE_EVENT_STOP) {
        thread_paused(thread);
    } else if (stop.si_signo && !thread_has_report(thread->tid)) {
        thread_set_state(thread, THREAD_RUNNING); /* we crashed after waitid() */
        thread_resume(thread, 0);
    } else if (thread->state != THREAD_EXITING) {
        if (thread->state == THREAD_HELD)
            thread_set_state(thread, THREAD_RUNNING);
        thread_interrupt(thread);
    }
}

static bool find_unfinished_fork(const struct tracer *tracer, struct stop *stop)
{
    VEC_EACH (tracee, &tracer->tracees) {
        VEC_EACH (thread, &(*tracee)->threads) {
            if ((*thread)->forked) {
                *stop = (struct stop){STOP_FORK, *tracee, (*thread)->forked, .thread = *thread};
                return true;
            }
        }
    }
    return false;
}

bool tracer_rescue(struct tracer *tracer, struct stop *unfinished)
{
    tracer->rescuing = true;
    reports_reset(tracer);
    tracer_hold_all_to_leave(tracer);
    VEC_EACH (tracee, &tracer->tracees) {
        /* Listing the threads of an untraced process would need the heap, for opendir(). */
        if ((*tracee)->untraced.is_polled && !(*tracee)->all_seized)
            (*tracee)->seize_error = ECANCELED;
        (*tracee)->untraced = (struct untraced){0};
        for (size_t i = (*tracee)->threads.count; i-- > 0;)
            recover(tracer, (*tracee)->threads.items[i]);
    }
    return find_unfinished_fork(tracer, unfinished);
}
