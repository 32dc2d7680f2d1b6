#include "session/crash.h"

#include <sys/wait.h>

#include "arch/registers.h"
#include "session/crash_details.h"

/* The status with which Go's runtime exits after a fatal signal. */
#define GO_FATAL_STATUS 2

void crash_on_signal(struct process *process, const struct probe *probe,
                     const struct thread *thread)
{
    struct thread_signals signals = thread_signals(thread);
    if (thread_pid(thread) != process->info.pid ||
        !(signals.last_was_fault || signals.last == SIGABRT))
        return;
    struct crash_signal *signal = &process->crash_signal;
    struct registers registers;
    signal->tid = thread_tid(thread);
    signal->has_registers = address_space_program(probe_address_space(probe)).has_go &&
                            registers_read(signal->tid, &registers) == 0;
    if (signal->has_registers)
        signal->registers = registers_as_frame(&registers);
}

/* In a Go program's own file, only the code that a C compiler made has an .eh_frame. */
static bool is_c_code(struct frame frame)
{
    const struct module *module = frame.module;
    struct elf_fde fde;
    return module && module->elf &&
           (!elf_file_is_go(module->elf) ||
            elf_file_find_fde(module->elf, frame.address - module->bias, &fde));
}

/* The stack of a thread that exits in answer to its last signal, or NULL if it had recovered from
 * that. A handler's stack still has the signal's frame. Go's runtime may leave its handler before
 * it exits, but it never recovers from a signal in C code. */
static const struct stack *unwind_handled(const struct crash_signal *signal, struct probe *probe,
                                          pid_t tid, int exit_status)
{
    const struct stack *stack;
    if (signal->has_registers && signal->tid == tid && exit_status == GO_FATAL_STATUS) {
        stack = probe_unwind_thread(
            probe, &(struct unwind_request){UNWIND_STILL, tid, .registers = &signal->registers});
        return stack->depth && is_c_code(stack->frames[0]) ? stack : NULL;
    }
    stack = probe_unwind_stopped(probe, tid);
    return stack->interrupted ? stack : NULL;
}

/* A thread crashed if its last signal is what kills the process. It also did if that signal was a
 * fault or an abort, and the thread exits in answer to it. */
static void check_for_crash(struct process *process, struct probe *probe,
                            const struct thread *thread, int wait_status)
{
    pid_t tid = thread_tid(thread);
    struct thread_signals signals = thread_signals(thread);
    bool has_faulted = signals.last_fault && signals.last_fault == signals.last;
    bool is_fatal = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == signals.last;
    bool is_handled = WIFEXITED(wait_status) &&
                      (has_faulted || (signals.last == SIGABRT && WEXITSTATUS(wait_status) != 0));
    if (!is_fatal && !is_handled)
        return;
    probe_read_mappings(probe, tid);
    const struct stack *stack =
        is_fatal ? probe_unwind_stopped(probe, tid)
                 : unwind_handled(&process->crash_signal, probe, tid, WEXITSTATUS(wait_status));
    if (!stack)
        return;
    /* Another thread may have got the same signal earlier, and handled it. */
    free((struct frame *)process->crash_stack.frames);
    process->crash_stack = stack_trace_copy(stack_trace_of(stack));
    process->info.crashed_thread = tid;
    /* A crash handler exits, raises its signal again, or calls abort(). */
    bool aborts_on_fault =
        signals.last == SIGABRT && signals.last_fault && signals.previous == signals.last_fault;
    bool is_in_handler =
        stack->interrupted && !(is_fatal && signals.last_was_fault) &&
        (is_handled || has_faulted || aborts_on_fault || signals.previous == signals.last);
    process->info.handler_frames = is_in_handler ? (uint32_t)stack->uninterrupted : 0;
    process->info.has_fault_address =
        signals.last_was_fault || (is_in_handler && (has_faulted || aborts_on_fault));
    process->info.fault_address = signals.fault_address;
    crash_details_find(process, probe, thread, stack);
}

void crash_on_thread_exit(struct process *process, struct probe *probe, const struct stop *stop)
{
    if (thread_pid(stop->thread) != process->info.pid)
        return;
    last_threads_on_exit(&process->last_threads, probe, stop, process->crash_signal.tid != 0);
    check_for_crash(process, probe, stop->thread, stop->status);
}
