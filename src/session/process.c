#include "session/process.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"

static void read_names(struct process_record *record)
{
    free(record->name);
    free(record->command);
    record->name = procfs_name(record->pid);
    record->command = procfs_command(record->pid);
}

struct process *process_create(pid_t pid, struct gauge *tree)
{
    struct process *process = xzalloc(1, sizeof *process);
    process->record.pid = pid;
    process->heap = heap_create(tree);
    read_names(&process->record);
    return process;
}

void process_destroy(struct process *process)
{
    process_record_release(&process->record);
    heap_destroy(process->heap);
    free(process);
}

void process_on_exec(struct process *process)
{
    heap_free_all(process->heap);
    process->first_footprint.known = process->record.was_profiled = false;
    read_names(&process->record);
    log_debug("%d now runs %s", process->record.pid, process->record.command);
}

void process_on_armed(struct process *process, const struct probe *probe)
{
    if (!process->first_footprint.known)
        process_measure(process, probe, tracee_live_tid(probe->tracee));
    process->record.was_profiled |= probe_has_allocator(probe);
    process->record.executable = loaded_main(&probe->loaded);
}

void process_measure(struct process *process, const struct probe *probe, pid_t tid)
{
    struct footprint now = footprint_read(tid, probe->own_memory);
    if (!process->first_footprint.known)
        process->first_footprint = now;
    if (now.known)
        process->record.growth = footprint_change(process->first_footprint, now);
}

/* A crash handler that raises the signal again, or exits, has the fault on its stack. */
static void look_for_crash(struct crash *crash, struct probe *probe, const struct thread *thread,
                           int status)
{
    bool is_fatal = WIFSIGNALED(status) && WTERMSIG(status) == thread->last_signal;
    if (!is_fatal &&
        !(WIFEXITED(status) && thread->last_fault && thread->last_fault == thread->last_signal))
        return;
    const struct stack *stack = probe_unwind_stopped(probe, thread->tid);
    if (!is_fatal && !stack->interrupted)
        return;
    free(crash->frames); /* of a thread that had handled such a signal */
    crash->thread = thread->tid;
    crash->frames = xcopy(stack->frames, stack->depth * sizeof *stack->frames);
    crash->depth = stack->depth;
    crash->truncated = stack->truncated;
    crash->has_address =
        thread->last_fault == thread->last_signal && (thread->last_was_fault || stack->interrupted);
    crash->address = thread->fault_address;
}

void process_on_thread_exit(struct process *process, struct probe *probe,
                            const struct thread *thread, int status)
{
    if (thread->pid == process->record.pid)
        look_for_crash(&process->record.crash, probe, thread, status);
    if (!tracee_live_tid(thread->tracee)) /* the last chance to see its memory */
        process_measure(process, probe, thread->tid);
}

void process_close(struct process *process)
{
    if (!process->ended_at)
        process->ended_at = clock_now();
    heap_leave_tree(process->heap);
}

struct process_record process_capture(const struct process *process, uint64_t now, uint64_t age)
{
    struct process_record record = process->record;
    uint64_t end = process->ended_at ? min_u64(process->ended_at, now) : now;
    record.name = xstring(record.name);
    record.command = xstring(record.command);
    record.crash.frames =
        xcopy(record.crash.frames, record.crash.depth * sizeof *record.crash.frames);
    record.snapshot = heap_snapshot(process->heap, age ? end - min_u64(age, end) : NEVER);
    return record;
}
