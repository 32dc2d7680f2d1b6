#include "session/heaps/closing.h"

#include <errno.h>

#include "session/heaps/accounts.h"
#include "session/heaps/live_heap.h"
#include "session/heaps/residency_job.h"

/* For the accounts of all the processes together. A check for leaks takes the time that it needs.
 */
#define ACCOUNTS_TIMEOUT (3 * SECOND)

/* A probe that had hooks has read the mappings as it removed them. */
static struct job *prepare_reading(const struct options *options, const struct process *process,
                                   const struct probe *probe)
{
    struct residency_job *task = residency_job_create(process, 0, options->older_than);
    task->walks = options->launches && !options->checks_leaks && options->walks_for_residency;
    const struct maps *maps = address_space_mappings(probe_address_space(probe));
    if (process->info.was_profiled && maps->mappings.count)
        residency_job_keep_within(task, maps);
    return &task->job;
}

void closing_prepare(const struct options *options, struct process *process,
                     const struct probe *probe, pid_t tid)
{
    if (options->explains_growth && !process->reading && !process->residency)
        process->reading = prepare_reading(options, process, probe);
    if (options->skips_walk) {
        accounts_point_to_inspect(&process->info.memory, process->info.pid, "--no-walk was given");
    } else if (options->launches && !options->checks_leaks) {
        accounts_point_to_inspect(&process->info.memory, process->info.pid, "it was launched");
    } else if (!process->source && !process->findings) {
        process->source = heap_source_open(process->info.pid, tid);
        if (options->checks_leaks)
            heap_source_add_samples(process->source, probe, process->heap);
    }
}

static void pause_if_asked(const struct closing *closing, struct live_heap *heap, const char *name)
{
    struct failure why;
    if (!closing->options->pauses)
        return;
    int result = closing->has_stragglers ? fail(&why, EBUSY, "a thread does not stop")
                                         : live_heap_pause(heap, &why);
    if (result < 0 && result != -ESRCH)
        warnings_add(closing->warnings, "%d (%s) could not be paused, and was read as it ran: %s",
                     heap->pid, name, why.cause);
}

/* Its parent is told of a traced process's end only through us, and we may be that parent. */
static void note_outcome(const struct closing *closing, const struct live_heap *heap)
{
    struct command *command = closing->attendant.command;
    if (heap->outcome.has_cut_call_short)
        warnings_add(closing->warnings, SHORT_CALL_WARNING);
    if (heap->outcome.has_ended && heap->pid == command_pid(command))
        command_ended(command, heap->outcome.wait_status);
}

static struct residency_job *reading_of(const struct process *process)
{
    return (struct residency_job *)process->reading;
}

static void read_account(const struct closing *closing, struct live_heap *heap,
                         struct process *process, struct progress *progress)
{
    pause_if_asked(closing, heap, process->info.name);
    accounts_walk(&process->info.memory, heap->pid, heap->reader, heap->allocator,
                  process->reading ? &reading_of(process)->layout : NULL, progress);
    live_heap_resume(heap);
}

static void check_leaks(const struct closing *closing, struct live_heap *heap,
                        struct process *process, struct progress *progress)
{
    if (closing->has_stragglers) {
        process->findings = heap_findings_undecided("a thread does not stop");
        accounts_point_to_inspect(&process->info.memory, heap->pid, "a thread did not stop");
        return;
    }
    if (process->reading)
        account_read(heap->reader, heap->allocator, &reading_of(process)->layout, progress);
    heap->modules = address_space_modules(process->source->space);
    heap->samples = &process->source->samples;
    pause_if_asked(closing, heap, process->info.name);
    process->findings = live_heap_survey(heap, progress, &process->info.memory);
}

static void read_process(struct closing *closing, struct process *process, uint64_t deadline)
{
    const struct heap_source *source = process->source;
    struct memory_account *account = &process->info.memory;
    struct live_heap heap = {process->info.pid, source->reader, process->allocator,
                             .checks_leaks = closing->options->checks_leaks};
    struct progress progress = attendant_progress(&closing->attendant, deadline);
    if (!source->reader)
        snprintf(account->note, sizeof account->note, "%s", source->refusal);
    else if (accounts_may_walk(account, heap.pid, &progress))
        (heap.checks_leaks ? check_leaks : read_account)(closing, &heap, process, &progress);
    if (heap.checks_leaks && !process->findings)
        process->findings = heap_findings_undecided(account->note);
    note_outcome(closing, &heap);
}

static void conclude_reading(struct process *process)
{
    if (!process->reading)
        return;
    residency_job_conclude(reading_of(process));
    residency_job_store(reading_of(process), process);
    job_release(process->reading);
    process->reading = NULL;
}

/* The processes run on, so the pages of all are read before the first slow walk. */
void closing_run(struct closing *closing)
{
    for (size_t i = 0; i < process_table_count(closing->processes); i++) {
        const struct process *process = process_table_at(closing->processes, i);
        if (process->reading && !process->closed_at)
            residency_job_read_pages(reading_of(process));
    }
    uint64_t deadline = closing->options->checks_leaks ? NEVER : clock_now() + ACCOUNTS_TIMEOUT;
    for (size_t i = 0; i < process_table_count(closing->processes); i++) {
        struct process *process = process_table_at(closing->processes, i);
        if (process->source && !process->closed_at)
            read_process(closing, process, deadline);
        conclude_reading(process);
        heap_source_destroy(process->source);
        process->source = NULL;
    }
    attendant_finish(&closing->attendant);
}
