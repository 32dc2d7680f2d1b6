#include "session/process.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "output/incidents.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "session/heaps/accounts.h"

/* A text from /proc comes in a buffer of a page, and a thousand processes may keep theirs. */
static char *shrink(char *text)
{
    return xreallocarray(text, strlen(text) + 1, 1);
}

/* The command line is read through `tid`, since a main thread that has exited has none. */
static void read_names(struct process_info *info, pid_t tid)
{
    free(info->name);
    free(info->command);
    info->name = shrink(procfs_name(info->pid));
    info->command = shrink(procfs_command(tid));
}

static void destroy(struct process_handle *handle)
{
    struct process *process = (struct process *)handle;
    process_info_release(&process->info);
    free((struct frame *)process->crash_stack.frames);
    free((struct frame *)process->allocating_stack.frames);
    free((struct frame *)process->freeing_stack.frames);
    last_threads_release(&process->last_threads);
    heap_findings_release(process->findings);
    heap_source_destroy(process->source);
    baseline_release(&process->baseline);
    residency_release(process->residency);
    mapping_table_destroy(process->mappings);
    heap_destroy(process->heap);
    VEC_FREE(&process->timeline);
    VEC_EACH (modules, &process->modules)
        module_set_release(*modules);
    VEC_FREE(&process->modules);
    free(process);
}

struct process *process_create(pid_t pid, uint64_t serial, struct process_tally *tally)
{
    struct process *process = xzalloc(1, sizeof *process);
    process->handle = (struct process_handle){1, .destroy = destroy};
    process->serial = serial;
    process->tally = tally;
    process->info.pid = pid;
    process->heap = heap_create(&tally->live);
    process->mappings = mapping_table_create();
    read_names(&process->info, pid);
    tally->open++;
    return process;
}

void process_set_rss(struct process *process, uint64_t anonymous)
{
    if (!process->closed_at)
        process->tally->anonymous_rss += anonymous - process->anonymous_rss;
    process->anonymous_rss = anonymous;
}

void process_update_names(struct process *process)
{
    pid_t tid = procfs_live_thread(process->info.pid);
    if (tid)
        read_names(&process->info, tid);
}

void process_on_exec(struct process *process)
{
    heap_free_all(process->heap);
    mapping_table_clear(process->mappings);
    baseline_release(&process->baseline);
    process->first_usage.known = process->info.was_profiled = false;
    process->info.memory = (struct memory_account){0};
    process->allocator = NULL;
    process->crash_signal = (struct crash_signal){0};
    read_names(&process->info, process->info.pid);
    log_debug("%d now runs %s", process->info.pid, process->info.command);
}

static struct memory_growth growth_between(struct memory_usage before, struct memory_usage after)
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

static struct memory_usage measure_growth(struct process *process, const struct probe *probe,
                                          pid_t tid, struct status status)
{
    struct memory_usage now = memory_usage_read(tid, status, probe_shared_memory(probe));
    if (!process->first_usage.known)
        process->first_usage = now;
    if (now.known) {
        process->info.growth = growth_between(process->first_usage, now);
        process_set_rss(process, (uint64_t)now.anonymous);
    }
    return now;
}

void process_on_armed(struct process *process, struct probe *probe, pid_t tid)
{
    if (!process->first_usage.known)
        measure_growth(process, probe, tid, status_read(tid));
    process->info.was_profiled |= hook_table_has_allocator(probe_hooks(probe));
    process->executable = address_space_executable(probe_address_space(probe));
}

/* Returns the status that it read, which has no memory if the process is gone. */
static struct status measure_all(struct process *process, struct probe *probe, pid_t tid,
                                 const char *note)
{
    probe_check_coverage(probe, tid);
    struct status status = status_read(tid);
    if (!status.has_memory)
        return status;
    struct memory_usage now = measure_growth(process, probe, tid, status);
    process->info.memory = account_of_kernel(status, (uint64_t)now.ours, note);
    read_names(&process->info, tid); /* a process may have changed its title */
    return status;
}

void process_measure(struct process *process, struct probe *probe, pid_t tid)
{
    if (measure_all(process, probe, tid, "").has_memory)
        accounts_point_to_inspect(&process->info.memory, process->info.pid,
                                  "it was still being profiled");
}

void process_measure_at_exit(struct process *process, struct probe *probe, pid_t tid)
{
    struct status status =
        measure_all(process, probe, tid, "it has ended, and only --leaks reads a heap at the exit");
    struct range shared = probe_shared_memory(probe);
    uint64_t ours = shared.end - shared.start;
    if (min_u64(status.size, status.peak_size) > ours)
        heap_note_final_size(process->heap, status.size - ours, status.peak_size - ours);
}

void process_close(struct process *process)
{
    if (!process->closed_at) {
        process->closed_at = clock_now();
        process->tally->anonymous_rss -= process->anonymous_rss;
        process->tally->open--;
        if (process->serial) /* the target is never merged */
            VEC_PUSH(&process->tally->closed, process);
    }
    heap_leave_shared_gauge(process->heap);
    mapping_table_clear(process->mappings);
    baseline_release(&process->baseline);
}

struct timeline_point process_point(const struct process *process, uint64_t time)
{
    return (struct timeline_point){time, (uint64_t)fmax(heap_live_bytes(process->heap), 0),
                                   process->anonymous_rss};
}

struct recorded_process process_record_identity(struct process *process)
{
    return (struct recorded_process){process_info_copy(&process->info), process->executable,
                                     .handle = process_handle_share(&process->handle),
                                     .serial = process->serial};
}

struct recorded_process process_record(struct process *process, uint64_t now, uint64_t age)
{
    uint64_t end = process->closed_at ? min_u64(process->closed_at, now) : now;
    struct recorded_process recorded = process_record_identity(process);
    recorded.crash_stack = stack_trace_copy(process->crash_stack);
    recorded.snapshot = heap_snapshot(process->heap, age ? end - min_u64(age, end) : NEVER);
    recorded.allocating_stack = stack_trace_copy(process->allocating_stack);
    recorded.freeing_stack = stack_trace_copy(process->freeing_stack);
    if (incident_of(&process->info))
        recorded.threads = last_threads_record(&process->last_threads);
    return recorded;
}
