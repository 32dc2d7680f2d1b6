/* Lets one stopped thread go on: traced, or for good. */
#include <sys/ptrace.h>

#include "arch/registers.h"
#include "base/clock.h"
#include "procfs/status.h"
#include "ptrace/group_exit.h"
#include "ptrace/init_faults.h"
#include "ptrace/internal.h"
#include "ptrace/short_calls.h"

void thread_interrupt(struct thread *thread)
{
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    reports_expect(thread->tracee->tracer, thread);
}

static void note_timeout(struct tracer *tracer, struct thread *thread)
{
    uint64_t deadline = restart_deadline(&thread->restart);
    if (deadline == NEVER || tracer->rescuing)
        return;
    tracer->next_timeout = min_u64(tracer->next_timeout, deadline);
    if (!thread->is_timed)
        VEC_PUSH(&tracer->timed, thread->tid);
    thread->is_timed = true;
}

void thread_continue(struct thread *thread, int signal)
{
    struct tracer *tracer = thread->tracee->tracer;
    bool syscalls = tracer->settings.has_traps || restart_is_watching(&thread->restart);
    note_timeout(tracer, thread);
    if (syscalls)
        reports_expect(tracer, thread);
    thread->settled.sees_exits = syscalls;
    thread->must_step &= !signal;
    ptrace(thread->must_step ? PTRACE_SINGLESTEP
           : syscalls        ? PTRACE_SYSCALL
                             : PTRACE_CONT,
           thread->tid, 0, signal);
}

void thread_step_once(const struct thread *thread)
{
    thread_find(thread->tracee->tracer, thread->tid)->must_step = true;
}

void thread_resume(struct thread *thread, int signal)
{
    thread->forked = NULL;
    if (init_fault_is_pending(thread)) {
        init_fault_expect_death(thread);
        thread_detach(thread);
        return;
    }
    if (init_fault_intercept(thread, signal))
        return;
    enum tracee_mode mode = thread->tracee->mode;
    if (tracee_is_let_go(thread->tracee) && thread->state == THREAD_EXITING &&
        ptrace(PTRACE_DETACH, thread->tid, 0, 0) == 0) {
        thread_destroy(thread->tracee->tracer, thread);
        return;
    }
    /* Any ptrace stop cancels a pending PTRACE_INTERRUPT, so a hold must request it again. */
    bool is_spared = thread->tracee->hold.spared && !thread->is_idle;
    if (mode != TRACEE_RUNS && mode != TRACEE_BACKING_OFF && !is_spared)
        thread_interrupt(thread);
    bool kills_others = group_exit_follows_signal(thread, signal);
    thread_continue(thread, signal);
    if (kills_others)
        group_exit_await(thread->tracee->tracer, thread->tid);
}

void thread_keep_in_exit_stop(const struct thread *thread)
{
    thread_consume_report(thread->tid);
}

void tracer_resume_kept(const struct tracer *tracer, pid_t tid)
{
    struct thread *thread = thread_find(tracer, tid);
    if (thread && thread->state == THREAD_EXITING)
        thread_resume(thread, 0);
}

void thread_unpause(struct thread *thread)
{
    thread_set_state(thread, THREAD_RUNNING);
    thread->is_just_seized = false;
    if (thread->group_stopped)
        ptrace(PTRACE_LISTEN, thread->tid, 0, 0);
    else
        thread_continue(thread, 0);
}

void thread_detach(struct thread *thread)
{
    if (thread->tracee->tracer->settings.has_traps)
        registers_clear_hw_breakpoints(thread->tid);
    if (ptrace(PTRACE_DETACH, thread->tid, 0, 0) == 0)
        thread_destroy(thread->tracee->tracer, thread);
    else
        thread_set_state(thread, THREAD_RUNNING); /* killed: we have yet to reap it */
}

static void detach_those(struct tracee *tracee, bool idle)
{
    for (size_t i = tracee->threads.count; i-- > 0;) {
        struct thread *thread = tracee->threads.items[i];
        if (thread->state == THREAD_HELD && thread->is_idle == idle)
            thread_detach(thread);
    }
}

void tracee_detach_held(struct tracee *tracee)
{
    detach_those(tracee, false);
    detach_those(tracee, true);
}

void thread_restart_call(struct thread *thread, int signal, struct registers *registers)
{
    struct tracer *tracer = thread->tracee->tracer;
    struct call_thread caller = thread_as_caller(thread);
    if (!CPU_FORGETS_SYSCALL)
        restart_on_pause(&thread->restart, caller, *registers);
    else if (!settled_on_pause(thread, signal, registers))
        return;
    if (tracer->rescuing || thread->group_stopped || !short_call_is_ending(caller, registers))
        return;
    struct status status = status_read(thread->tid);
    tracer->has_cut_call_short |= !signal || status_ignores(&status, signal);
}

void thread_restart_at_syscall(struct thread *thread, const struct registers *registers)
{
    restart_on_syscall(&thread->restart, thread->tid, registers);
    if (CPU_FORGETS_SYSCALL)
        settled_on_syscall(thread, *registers);
}
