#include "session/process.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"

static void read_names(struct process_info *record)
{
    free(record->name);
    free(record->command);
    record->name = procfs_name(record->pid);
    record->command = procfs_command(record->pid);
}

struct process *process_create(pid_t pid, struct gauge *tree)
{
    struct process *process = xzalloc(1, sizeof *process);
    process->info.pid = pid;
    process->heap = heap_create(tree);
    read_names(&process->info);
    return process;
}

void process_destroy(struct process *process)
{
    process_info_release(&process->info);
    free((struct frame *)process->crash_stack.frames);
    heap_destroy(process->heap);
    free(process);
}

void process_on_exec(struct process *process)
{
    heap_free_all(process->heap);
    process->first_footprint.known = process->info.was_profiled = false;
    read_names(&process->info);
    log_debug("%d now runs %s", process->info.pid, process->info.command);
}

void process_on_armed(struct process *process, const struct probe *probe)
{
    if (!process->first_footprint.known)
        process_measure(process, probe, tracee_live_tid(probe->tracee));
    process->info.was_profiled |= probe_has_allocator(probe);
    process->executable = loaded_main(&probe->loaded);
}

static struct memory_growth growth_between(struct footprint before, struct footprint after)
{
    return (struct memory_growth){
        .known = before.known && after.known,
        .anonymous = after.anonymous - before.anonymous,
        .file = after.file - before.file,
        .shared = after.shared - before.shared,
        .swap = after.swap - before.swap,
        .mapped = after.mapped - before.mapped,
        .threads = after.threads - before.threads,
    };
}

void process_measure(struct process *process, const struct probe *probe, pid_t tid)
{
    struct footprint now = footprint_read(tid, probe->own_memory);
    if (!process->first_footprint.known)
        process->first_footprint = now;
    if (now.known)
        process->info.growth = growth_between(process->first_footprint, now);
}

/* A crash handler that raises the signal again, or exits, has the fault on its stack. */
static void look_for_crash(struct process *process, struct probe *probe,
                           const struct thread *thread, int status)
{
    bool is_fatal = WIFSIGNALED(status) && WTERMSIG(status) == thread->last_signal;
    if (!is_fatal &&
        !(WIFEXITED(status) && thread->last_fault && thread->last_fault == thread->last_signal))
        return;
    const struct stack *stack = probe_unwind_stopped(probe, thread->tid);
    if (!is_fatal && !stack->interrupted)
        return;
    free((struct frame *)
             process->crash_stack.frames); /* of a thread that had handled such a signal */
    process->info.crashed_thread = thread->tid;
    process->crash_stack = (struct stack_trace){
        xcopy(stack->frames, stack->depth * sizeof *stack->frames), stack->depth, stack->truncated};
    process->info.has_fault_address =
        thread->last_fault == thread->last_signal && (thread->last_was_fault || stack->interrupted);
    process->info.fault_address = thread->fault_address;
}

void process_on_thread_exit(struct process *process, struct probe *probe,
                            const struct thread *thread, int status)
{
    if (thread->pid == process->info.pid)
        look_for_crash(process, probe, thread, status);
    if (!tracee_live_tid(thread->tracee)) /* the last chance to see its memory */
        process_measure(process, probe, thread->tid);
}

void process_close(struct process *process)
{
    if (!process->ended_at)
        process->ended_at = clock_now();
    heap_leave_tree(process->heap);
}

struct recorded_process process_capture(const struct process *process, uint64_t now, uint64_t age)
{
    uint64_t end = process->ended_at ? min_u64(process->ended_at, now) : now;
    struct stack_trace crash = process->crash_stack;
    crash.frames = xcopy(crash.frames, crash.depth * sizeof *crash.frames);
    return (struct recorded_process){
        process_info_copy(&process->info), process->executable, crash,
        heap_snapshot(process->heap, age ? end - min_u64(age, end) : NEVER)};
}
