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
    thread->settled.blocked_at_seize = status.blocked_signals & status.caught_signals;
}

/* A handler runs with its signal blocked. A call such as epoll_pwait has a mask of its own, which
 * /proc shows in place of the one that ptrace gives. */
static bool has_left_handler(const struct thread *thread, uint64_t blocked_before)
{
    uint64_t blocked = 0;
    if (!blocked_before)
        return false;
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof blocked, &blocked);
    return blocked_before & ~blocked && blocked_before & ~status_read(thread->tid).blocked_signals;
}

static void end_call_for_handler(struct thread *thread, struct registers registers)
{
    if (thread->settled.rewind != REWIND_NONE && result_is_restart(registers_result(&registers))) {
        registers_set_result(&registers, (uint64_t)-EINTR);
        registers_write(thread->tid, &registers);
    }
    thread->settled.rewind = REWIND_NONE;
    thread->settled.is_in_handler = true;
    thread->restart.active = false;
    restart_watch_many_calls(&thread->restart);
}

bool settled_on_pause(struct thread *thread, int signal, struct registers *registers)
{
    struct settled *settled = &thread->settled;
    uint64_t blocked_at_seize = settled->blocked_at_seize;
    settled->blocked_at_seize = 0;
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
    if (has_failed && (settled->sees_exits || has_left_handler(thread, blocked_at_seize) ||
                       !registers_recover_first_argument(thread->tid, registers))) {
        restart_watch_next_call(
            &thread->restart); /* a later stop must not take it for ours either */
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

void settled_on_syscall(struct thread *thread, struct registers registers)
{
    struct settled *settled = &thread->settled;
    struct restart *restart = &thread->restart;
    bool has_reentered = settled->rewind == REWIND_REENTERED;
    if (registers_entering_syscall(&registers)) {
        settled->rewind = settled->rewind == REWIND_RESUMED ? REWIND_REENTERED : REWIND_NONE;
        return;
    }
    settled->rewind = REWIND_NONE;
    if (settled->is_in_handler && registers_syscall(&registers) < 0) { /* rt_sigreturn */
        settled->is_in_handler = false;
        restart_watch_next_call(restart);
    } else if (restart_covers(registers_syscall(&registers)) &&
               (long)registers_result(&registers) == -EINTR) {
        unsigned extra_calls = restart->extra_calls_to_trace;
        registers_recover_first_argument(thread->tid, &registers);
        restart_on_pause(restart, thread_as_caller(thread), registers);
        if (has_reentered) /* the call was not interrupted anew */
            restart->extra_calls_to_trace = extra_calls;
    }
}

bool settled_take_reentry(struct thread *thread)
{
    if (thread->settled.rewind != REWIND_MADE || thread->group_stopped)
        return false;
    thread->settled.rewind = REWIND_RESUMED;
    return true;
}
