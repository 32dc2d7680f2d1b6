/* Resuming one thread; stopping, releasing and detaching all of them. */
#include <sys/ptrace.h>

#include "arch/registers.h"
#include "base/clock.h"
#include "base/log.h"
#include "ptrace/internal.h"

/* How long a hold keeps the other threads stopped while it waits for one that is slow to stop. The
 * timeout doubles at each expiry, up to eight times this value. */
#define FIRST_HOLD_TIMEOUT (50 * MILLISECOND)

static void interrupt(const struct thread *thread)
{
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

static void run(struct thread *thread, int signal)
{
    struct tracer *tracer = thread->tracee->tracer;
    bool syscalls = tracer->every_syscall || restart_is_watching(&thread->restart);
    tracer->next_timeout = min_u64(tracer->next_timeout, restart_deadline(&thread->restart));
    ptrace(syscalls ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, 0, signal);
}

void thread_resume(struct thread *thread, int signal)
{
    enum tracee_mode mode = thread->tracee->mode;
    if (mode == TRACEE_DETACHING && thread->state == THREAD_EXITING &&
        ptrace(PTRACE_DETACH, thread->tid, 0, 0) == 0) {
        thread_destroy(thread->tracee->tracer, thread);
        return;
    }
    /* Any ptrace stop cancels a pending PTRACE_INTERRUPT, so a hold must request it again. */
    if (mode == TRACEE_AWAITS_SLOW ? thread->slow_to_stop : mode != TRACEE_RUNS)
        interrupt(thread);
    run(thread, signal);
}

static void unpause(struct thread *thread)
{
    thread_set_state(thread, THREAD_RUNNING);
    if (thread->group_stopped)
        ptrace(PTRACE_LISTEN, thread->tid, 0, 0);
    else
        run(thread, 0);
}

static void unpause_all(struct tracee *tracee)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_HELD)
            unpause(*thread);
    }
}

static void detach(struct thread *thread)
{
    if (ptrace(PTRACE_DETACH, thread->tid, 0, 0) == 0)
        thread_destroy(thread->tracee->tracer, thread);
    else
        thread_set_state(thread, THREAD_RUNNING); /* killed: we have yet to reap it */
}

/* Whether an unblocked SIGTRAP is pending. The kernel reports a PTRACE_INTERRUPT stop before the
 * SIGTRAP of a breakpoint that the thread has already hit. */
static bool has_queued_trap(const struct thread *thread)
{
    siginfo_t queued[16];
    struct __ptrace_peeksiginfo_args from = {.nr = COUNT_OF(queued)};
    uint64_t blocked = 0;
    for (long count; (count = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &from, queued)) > 0;) {
        for (long i = 0; i < count; i++) {
            if (queued[i].si_signo == SIGTRAP)
                return ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof blocked, &blocked) == 0 &&
                       !(blocked & (1U << (SIGTRAP - 1)));
        }
        from.off += (uint64_t)count;
    }
    return false;
}

static void interrupt_all(struct tracee *tracee)
{
    tracee->mode = TRACEE_HOLDING;
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_RUNNING || (*thread)->state == THREAD_IN_VFORK)
            interrupt(*thread);
    }
    tracee->last_progress = clock_now();
}

void thread_paused(struct thread *thread)
{
    struct tracee *tracee = thread->tracee;
    struct registers registers;
    if (thread->newborn && registers_read(thread->tid, &registers) == 0)
        thread->first_sp = registers_sp(&registers);
    thread->newborn = false;
    restart_on_pause(&thread->restart, thread->pid, thread->tid);
    if (tracee->mode == TRACEE_RUNS) {
        unpause(thread);
    } else if (tracee->mode == TRACEE_DETACHING) {
        detach(thread);
    } else if (has_queued_trap(thread)) {
        thread_set_state(thread, THREAD_RUNNING);
        run(thread, 0);
    } else {
        thread_set_state(thread, THREAD_HELD);
        thread_consume_report(thread->tid);
        tracee->last_progress = clock_now();
        if (tracee->mode == TRACEE_AWAITS_SLOW)
            interrupt_all(tracee);
    }
}

void tracee_hold(struct tracee *tracee)
{
    if (tracee->mode == TRACEE_DETACHING)
        return;
    tracee->hold_timeout = FIRST_HOLD_TIMEOUT;
    interrupt_all(tracee);
}

void tracer_hold_all(struct tracer *tracer)
{
    VEC_EACH (tracee, &tracer->tracees)
        tracee_hold(*tracee);
}

bool tracee_check_hold(struct tracee *tracee, uint64_t now)
{
    if (tracee->mode == TRACEE_AWAITS_SLOW &&
        now >= tracee->last_progress + 10 * tracee->hold_timeout)
        interrupt_all(tracee);
    if (tracee->mode != TRACEE_HOLDING || !tracee->in_state[THREAD_HELD])
        return false;

    if (tracee->in_state[THREAD_RUNNING]) {
        /* The slow thread may be in an uninterruptible sleep, perhaps waiting for a thread that we
         * have stopped. Let the others run, and try the hold again later. */
        if (now >= tracee->last_progress + tracee->hold_timeout) {
            log_debug("thread %d is slow to stop", tracee_thread(tracee, THREAD_RUNNING)->tid);
            tracee->mode = TRACEE_AWAITS_SLOW;
            tracee->hold_timeout = min_u64(2 * tracee->hold_timeout, 8 * FIRST_HOLD_TIMEOUT);
            VEC_EACH (thread, &tracee->threads)
                (*thread)->slow_to_stop = (*thread)->state == THREAD_RUNNING;
            unpause_all(tracee);
        }
        return false;
    }
    if (!tracee->all_seized && !tracee->tracer->rescuing && tracee_seize_new_threads(tracee) > 0) {
        interrupt_all(tracee);
        return false;
    }
    tracee->all_seized = true;
    tracee->mode = TRACEE_HELD;
    return true;
}

void tracee_release(struct tracee *tracee)
{
    tracee->mode = TRACEE_RUNS;
    unpause_all(tracee);
}

void tracee_detach(struct tracee *tracee)
{
    tracee->mode = TRACEE_DETACHING;
    for (size_t i = tracee->threads.count; i-- > 0;) {
        struct thread *thread = tracee->threads.items[i];
        if (thread->state == THREAD_HELD)
            detach(thread);
        else if (thread->state == THREAD_EXITING && thread->tid == thread->pid)
            thread_destroy(tracee->tracer, thread); /* a zombie until its last thread ends */
    }
}

void tracer_rescue(struct tracer *tracer)
{
    tracer->rescuing = true;
    VEC_EACH (each, &tracer->tracees) {
        struct tracee *tracee = *each;
        tracee_hold(tracee);
        for (size_t i = tracee->threads.count; i-- > 0;) {
            struct thread *thread = tracee->threads.items[i];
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
                interrupt(thread);
            }
        }
    }
}
