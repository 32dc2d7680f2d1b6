#include "ptrace/settled.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "procfs/status.h"
#include "ptrace/internal.h"

void settled_recover_call(const struct thread *thread, struct registers *registers)
{
    uint8_t code[SYSCALL_AROUND_BYTES];
    if (CPU_FORGETS_SYSCALL &&
        memory_handle_read(&thread->tracee->memory, thread->tid,
                           registers_pc(registers) - CPU_SYSCALL_SIZE, code, sizeof code) == 0)
        registers_infer_syscall(registers, code);
}

void settled_on_seize(struct thread *thread)
{
    if (!CPU_FORGETS_SYSCALL)
        return;
    struct status status = status_read(thread->tid);
    thread->settled.blocked_at_seize = status.blocked_signals;
    thread->settled.caught_at_seize = status.blocked_signals & status.caught_signals;
}

static uint64_t blocked_signals(const struct thread *thread)
{
    uint64_t blocked = 0;
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof blocked, &blocked);
    return blocked;
}

/* Whether the thread seems to be just back from a handler in which it was seized. Such a return
 * meets our first stop, or that for a signal which the handler held back.
 *
 * A handler runs with its signal blocked. A call such as epoll_pwait has a mask of its own, which
 * /proc shows in place of the one that ptrace gives. */
static bool has_just_left_handler(struct thread *thread, int signal)
{
    struct settled *settled = &thread->settled;
    uint64_t caught = settled->caught_at_seize;
    bool is_first = !settled->has_paused;
    settled->has_paused = true;
    if (!caught || !(caught & ~blocked_signals(thread)) ||
        !(caught & ~status_read(thread->tid).blocked_signals))
        return false;
    settled->caught_at_seize = 0;
    return is_first || (signal && settled->blocked_at_seize & SIGNAL_BIT(signal));
}

static void end_call_for_handler(struct thread *thread, struct registers registers)
{
    if (thread->settled.rewind != REWIND_NONE && result_is_restart(registers_result(&registers))) {
        registers_set_result(&registers, (uint64_t)-EINTR);
        registers_write(thread->tid, &registers);
    }
    thread->settled.rewind = REWIND_NONE;
    if (!thread->settled.ended_call.sp) { /* or the outer handler's return comes later */
        thread->settled.ended_call.sp = registers_sp(&registers);
        thread->settled.ended_call.blocked = blocked_signals(thread);
    }
    thread->restart.active = false;
    restart_watch_many_calls(&thread->restart);
}

bool settled_on_pause(struct thread *thread, int signal, struct registers *registers)
{
    struct settled *settled = &thread->settled;
    bool has_left_handler = has_just_left_handler(thread, signal);
    settled_recover_call(thread, registers);
    long call = registers_syscall(registers), result = (long)registers_result(registers);
    bool may_be_short = result > 0 && restart_knows_to_wait(call);
    if (signal && (restart_covers(call) || may_be_short) &&
        status_read(thread->tid).caught_signals & SIGNAL_BIT(signal)) {
        if (!may_be_short)
            end_call_for_handler(thread, *registers);
        return false;
    }

    bool has_failed = restart_covers(call) && result == -EINTR;
    if (has_failed && (settled->sees_exits || has_left_handler ||
                       !registers_recover_first_argument(thread->tid, registers))) {
        /* A later stop must not take it for ours either. */
        if (!restart_is_watching(&thread->restart))
            restart_watch_next_call(&thread->restart);
        settled->sees_exits = true;
        return false;
    }
    if (may_be_short)
        registers_recover_first_argument(thread->tid, registers);
    restart_on_pause(&thread->restart, thread_as_caller(thread), *registers);
    if (has_failed || !thread->restart.active)
        settled->rewind = thread->restart.active ? REWIND_MADE : REWIND_NONE;
    return true;
}

/* At the exit of a call, rt_sigreturn included. A handler may leave by longjmp, so the watch lapses
 * once the thread has made many calls without the handler's mask. */
static void follow_handler(struct thread *thread, const struct registers *registers)
{
    struct settled *settled = &thread->settled;
    if (registers_sp(registers) == settled->ended_call.sp) {
        settled->ended_call.sp = 0;
        restart_watch_next_call(&thread->restart);
    } else if (blocked_signals(thread) & ~settled->ended_call.blocked) {
        restart_watch_many_calls(&thread->restart);
    } else if (!restart_is_watching(&thread->restart)) {
        settled->ended_call.sp = 0;
    }
}

void settled_on_syscall(struct thread *thread, struct registers registers)
{
    struct settled *settled = &thread->settled;
    struct restart *restart = &thread->restart;
    bool has_reentered = settled->rewind == REWIND_REENTERED;
    settled->doubtful_fault_pc = 0;
    if (registers_entering_syscall(&registers)) {
        settled->rewind = settled->rewind == REWIND_RESUMED ? REWIND_REENTERED : REWIND_NONE;
        return;
    }
    settled->rewind = REWIND_NONE;
    if (settled->ended_call.sp)
        follow_handler(thread, &registers);
    if (restart_covers(registers_syscall(&registers)) &&
        (long)registers_result(&registers) == -EINTR) {
        unsigned extra_calls = restart->extra_calls_to_trace;
        registers_recover_first_argument(thread->tid, &registers);
        restart_on_pause(restart, thread_as_caller(thread), registers);
        if (has_reentered) /* the call was not interrupted anew */
            restart->extra_calls_to_trace = extra_calls;
    }
}

bool settled_fault_recurs(struct thread *thread, const struct registers *registers)
{
    if (!CPU_FORGETS_SYSCALL)
        return false;
    bool recurs = thread->settled.doubtful_fault_pc == registers_pc(registers);
    thread->settled.doubtful_fault_pc = registers_pc(registers);
    restart_watch_many_calls(&thread->restart);
    return recurs;
}

bool settled_take_reentry(struct thread *thread)
{
    if (thread->settled.rewind != REWIND_MADE || thread->group_stopped)
        return false;
    thread->settled.rewind = REWIND_RESUMED;
    return true;
}
