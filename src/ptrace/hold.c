/* Stops, releases and detaches all the threads of a tracee. */
#include <errno.h>
#include <sys/ptrace.h>

#include "arch/registers.h"
#include "base/clock.h"
#include "base/log.h"
#include "procfs/status.h"
#include "ptrace/dispatch.h"
#include "ptrace/internal.h"
#include "ptrace/resume_points.h"
#include "ptrace/sleepers.h"

/* How often a hold that makes no progress looks whether the remaining threads are asleep. */
#define SLEEPER_CHECK (2 * MILLISECOND)

/* How long a hold keeps the other threads stopped while it waits for one that is slow to stop. The
 * timeout doubles at each expiry. */
#define FIRST_TIMEOUT (50 * MILLISECOND)
#define LONGEST_TIMEOUT (4 * FIRST_TIMEOUT)

/* How long the busy threads are spared while none of the idle ones stops. */
#define SPARING_TIMEOUT (20 * MILLISECOND)

/* The first attempts at a hold follow each other quickly, since a thread may only have been short
 * of CPU time. Once they have stopped the threads for STOP_ALLOWANCE in all, each further one must
 * be earned: the threads first run for RUN_PER_STOP times as long as the last attempt stopped them.
 */
#define SHORTEST_BACKOFF (10 * MILLISECOND)
#define STOP_ALLOWANCE (300 * MILLISECOND)
#define RUN_PER_STOP 25

/* An attempt that timed out is repeated when its slow thread has stopped, or after this long. */
#define SLOW_THREAD_WAIT SECOND

/* A seize that timed out has kept us from every other process, so it is not repeated at once. */
#define SEIZE_BACKOFF (50 * MILLISECOND)

static void unpause_those(struct tracee *tracee, bool idle)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_HELD && (*thread)->is_idle == idle)
            thread_unpause(*thread);
    }
}

static void unpause_all(struct tracee *tracee)
{
    unpause_those(tracee, false);
    unpause_those(tracee, true);
}

static bool is_trap_queued(pid_t tid)
{
    siginfo_t queued[16];
    struct __ptrace_peeksiginfo_args from = {.nr = COUNT_OF(queued)};
    long count;
    while ((count = ptrace(PTRACE_PEEKSIGINFO, tid, &from, queued)) > 0) {
        for (long i = 0; i < count; i++) {
            if (queued[i].si_signo == SIGTRAP)
                return true;
        }
        from.off += (uint64_t)count;
    }
    return count < 0 && errno != ESRCH && (status_read(tid).pending_signals & SIGNAL_BIT(SIGTRAP));
}

/* Whether an unblocked SIGTRAP is pending. The kernel reports a PTRACE_INTERRUPT stop before the
 * SIGTRAP of a breakpoint that the thread has already hit. */
static bool is_about_to_trap(const struct thread *thread)
{
    uint64_t blocked = 0; /* if the mask cannot be read, assume that the signal will come */
    if (!is_trap_queued(thread->tid))
        return false;
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof blocked, &blocked);
    return !(blocked & SIGNAL_BIT(SIGTRAP));
}

static void note_progress(struct hold *hold)
{
    hold->last_progress = clock_now();
    hold->due = hold->last_progress + SLEEPER_CHECK;
}

/* Returns how many. */
static size_t interrupt_those(struct tracee *tracee, bool idle)
{
    size_t count = 0;
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->is_idle != idle)
            continue;
        (*thread)->kernel_entry = (struct kernel_entry){0};
        if ((*thread)->state == THREAD_RUNNING || (*thread)->state == THREAD_IN_VFORK) {
            thread_interrupt(*thread);
            count++;
        }
    }
    note_progress(&tracee->hold);
    return count;
}

static void interrupt_busy(struct tracee *tracee)
{
    tracee->hold.spared = 0;
    interrupt_those(tracee, false);
}

/* Thousands of threads take long to stop, so the busy ones are interrupted only when the idle ones
 * have stopped, or make no progress. */
static void interrupt_all(struct tracee *tracee)
{
    tracee_set_mode(tracee, TRACEE_HOLDING);
    size_t idle = interrupt_those(tracee, true);
    tracee->hold.spared = minus_u64(tracee->in_state[THREAD_RUNNING], idle);
    if (!idle || !tracee->hold.spared || tracee->tracer->rescuing)
        interrupt_busy(tracee);
}

/* Arming must ask these things of every thread. The idle ones are asked while the rest run. */
static void check_early(struct thread *thread, const struct registers *registers)
{
    const struct tracer *tracer = thread->tracee->tracer;
    if (!thread->tracee->hold.spared || !thread->is_idle || !thread->is_just_seized ||
        tracer->settings.only_reads || tracer->leaving)
        return;
    resume_points_search_early(thread, registers);
    thread->held.lacks_dispatch = !dispatch_is_on_in(thread->tid);
}

/* The thread is to stop again by itself. */
static void run_a_little(struct thread *thread)
{
    thread_set_state(thread, THREAD_RUNNING);
    thread_continue(thread, 0);
}

void thread_paused(struct thread *thread)
{
    struct tracee *tracee = thread->tracee;
    struct registers registers;
    bool has_registers = thread_read_registers(thread, &registers) == 0;
    if (has_registers && thread->newborn)
        thread->first_sp = registers_sp(&registers);
    if (has_registers)
        thread_restart_call(thread, 0, (struct registers[]){registers});
    thread->newborn = false;
    if (settled_take_reentry(thread)) {
        run_a_little(thread);
        return;
    }
    if (tracee_is_let_go(tracee) || thread->is_unwanted) {
        thread_detach(thread);
    } else if (tracee->mode == TRACEE_RUNS || tracee->mode == TRACEE_BACKING_OFF) {
        thread_unpause(thread);
    } else if (is_about_to_trap(thread)) {
        run_a_little(thread);
    } else {
        thread_set_state(thread, THREAD_HELD);
        thread->held = (struct held_facts){0};
        if (has_registers)
            check_early(thread, &registers);
        thread_consume_report(thread->tid);
        note_progress(&tracee->hold);
        if (tracee->in_state[THREAD_HELD] == 1)
            tracee->hold.first_stop = tracee->hold.last_progress;
    }
}

void tracee_hold(struct tracee *tracee)
{
    if (tracee->mode == TRACEE_DETACHING)
        return;
    if (tracee_is_running(tracee))
        tracee->hold = (struct hold){.timeout = FIRST_TIMEOUT,
                                     .exec_check = clock_now() + SLEEPER_CHECK,
                                     .must_seize = tracee->mode == TRACEE_UNTRACED};
    interrupt_all(tracee);
}

void tracer_hold_all(struct tracer *tracer)
{
    VEC_EACH (tracee, &tracer->tracees)
        tracee_hold(*tracee);
}

void tracer_hold_all_to_leave(struct tracer *tracer)
{
    tracer->leaving = true;
    tracer_hold_all(tracer);
}

void tracee_hold_later(struct tracee *tracee)
{
    struct hold *hold = &tracee->hold;
    uint64_t now = clock_now();
    uint64_t stopped = tracee->in_state[THREAD_HELD] ? now - hold->first_stop : 0;
    hold->stopped_in_all += stopped;
    hold->due = now + max_u64(hold->stopped_in_all > STOP_ALLOWANCE ? RUN_PER_STOP * stopped : 0,
                              SHORTEST_BACKOFF);
    hold->earliest = hold->due;
    hold->has_lapsed = true;
    tracee_set_mode(tracee, TRACEE_BACKING_OFF);
    unpause_all(tracee);
}

bool tracee_hold_has_lapsed(const struct tracee *tracee)
{
    return !tracee_is_running(tracee) && tracee->hold.has_lapsed;
}

/* A hold that stops no thread serves only to leave: code can be restored through the memory handle,
 * but no system call can be injected. One that could seize no thread only reports that. */
static bool can_end_without_all(const struct tracee *tracee)
{
    return tracee->in_state[THREAD_HELD] ||
           (tracee->in_state[THREAD_RUNNING] ? tracee->tracer->leaving : tracee->seize_error != 0);
}

/* Called while some threads have yet to stop. Taking out a jump moves no thread, so to leave we
 * need not know where they are, unless there are traps. */
static bool can_do_without_the_rest(struct tracee *tracee, uint64_t now)
{
    const struct tracer *tracer = tracee->tracer;
    struct hold *hold = &tracee->hold;
    if (now < hold->due)
        return false;
    hold->due = now + SLEEPER_CHECK;
    if (!tracer->rescuing && sleepers_locate_all(tracee))
        return true;
    if (now < hold->last_progress + hold->timeout)
        return false;
    if (tracer->leaving && !tracer->settings.has_traps && sleepers_are_all_interrupted(tracee))
        return true;

    /* The slow thread may be waiting for one that we have stopped. */
    hold->slow_thread = tracee_thread(tracee, THREAD_RUNNING)->tid;
    log_debug("thread %d is slow to stop", hold->slow_thread);
    hold->timeout = min_u64(2 * hold->timeout, LONGEST_TIMEOUT);
    tracee_hold_later(tracee);
    hold->due = max_u64(hold->due, now + SLOW_THREAD_WAIT);
    return false;
}

void thread_reported(struct thread *thread)
{
    struct tracee *tracee = thread->tracee;
    thread_set_state(thread, THREAD_RUNNING);
    thread_set_untraced_child(thread, false);
    reports_expect(tracee->tracer, thread);
    if (tracee->mode == TRACEE_BACKING_OFF && thread->tid == tracee->hold.slow_thread)
        tracee->hold.due = tracee->hold.earliest;
}

/* Returns true if the hold need not wait for any more threads to be seized. */
static bool seize_the_rest(struct tracee *tracee)
{
    if (!tracee_is_being_seized(tracee))
        return true;
    /* No code is changed before all are seized for the first time, so to leave we need no more
     * of them. We still look for an exec while any thread is ours. */
    if (tracee->tracer->leaving && !tracee->untraced.is_polled) {
        tracee->all_seized = tracee->threads.count == 0;
        return true;
    }
    size_t known = tracee->threads.count;
    int result = tracee_seize_new_threads(tracee);
    if (result == -EAGAIN) {
        log_debug("an exec is under way in %d", tracee->pid);
        tracee_hold_later(tracee);
        tracee->hold.due = max_u64(tracee->hold.due, clock_now() + SEIZE_BACKOFF);
        return false;
    }
    if (result > 0 || tracee->threads.count > known) {
        interrupt_all(tracee);
        return false;
    }
    tracee->all_seized = true;
    tracee->seize_error = result == -ESRCH ? 0 : -result;
    return true;
}

/* A thread that we have yet to seize may have called exec, which ends all that we have seized. */
static void look_for_exec(struct tracee *tracee, uint64_t now)
{
    if (!tracee_is_being_seized(tracee) || now < tracee->hold.exec_check)
        return;
    tracee_forget_replaced_main_thread(tracee);
    if (!tracee_traced_tid(tracee))
        seize_the_rest(tracee);
    tracee->hold.exec_check = clock_now() + SLEEPER_CHECK;
}

bool tracee_check_hold(struct tracee *tracee, uint64_t now)
{
    if (tracee->mode == TRACEE_BACKING_OFF && now >= tracee->hold.due)
        interrupt_all(tracee);
    if (tracee->mode != TRACEE_HOLDING)
        return false;
    if (tracee->hold.must_seize) {
        tracee->hold.must_seize = false;
        if (!seize_the_rest(tracee))
            return false;
    }
    look_for_exec(tracee, now);
    if (tracee->hold.spared) {
        if (tracee->in_state[THREAD_RUNNING] <= tracee->hold.spared ||
            now >= tracee->hold.last_progress + SPARING_TIMEOUT)
            interrupt_busy(tracee);
        return false;
    }
    if (!can_end_without_all(tracee) ||
        (tracee->in_state[THREAD_RUNNING] && !can_do_without_the_rest(tracee, now)) ||
        !seize_the_rest(tracee))
        return false;
    if (untraced_holds_new_program(tracee)) {
        untraced_begin(tracee);
        tracee->untraced.tid = 0;
        return false;
    }
    tracee_set_mode(tracee, TRACEE_HELD);
    return true;
}

uint64_t tracee_hold_due(const struct tracee *tracee)
{
    bool waits = tracee->mode == TRACEE_BACKING_OFF ||
                 (tracee->mode == TRACEE_HOLDING && can_end_without_all(tracee));
    bool polls = tracee->mode == TRACEE_HOLDING && tracee_is_being_seized(tracee);
    if (tracee->mode == TRACEE_HOLDING && tracee->hold.must_seize)
        return 0;
    if (tracee->mode == TRACEE_HOLDING && tracee->hold.spared)
        return tracee->hold.last_progress + SPARING_TIMEOUT;
    return min_u64(waits ? tracee->hold.due : NEVER, polls ? tracee->hold.exec_check : NEVER);
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->tracer->settings.is_hands_off) {
        untraced_begin(tracee);
        return;
    }
    tracee_set_mode(tracee, TRACEE_RUNS);
    VEC_EACH (thread, &tracee->threads)
        (*thread)->is_frozen = false;
    unpause_all(tracee);
}

void tracee_detach(struct tracee *tracee)
{
    tracee_set_mode(tracee, TRACEE_DETACHING);
    tracee->untraced = (struct untraced){0};
    if (tracee->hold.spared)
        interrupt_busy(tracee);
    tracee_detach_held(tracee);
    for (size_t i = tracee->threads.count; i-- > 0;) {
        struct thread *thread = tracee->threads.items[i];
        if (thread->state == THREAD_EXITING && thread->tid == thread->pid)
            thread_destroy(tracee->tracer, thread); /* a zombie until its last thread ends */
    }
}
