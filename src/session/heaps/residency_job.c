#include "session/heaps/residency_job.h"

#include "growth/reconcile.h"
#include "procfs/process.h"
#include "session/heaps/accounts.h"
#include "target/process_reader.h"

/* The process may be waiting in its exit stop. */
#define WALK_TIMEOUT SECOND

void residency_job_keep_within(struct residency_job *task, const struct maps *maps)
{
    range_list mapped = maps_ranges(maps), unmapped = {0};
    range_list_add(&unmapped, (struct range){0, UINT64_MAX});
    range_list_subtract(&unmapped, &mapped);
    range_list_unite(&task->left_out, &unmapped);
    VEC_FREE(&mapped);
    VEC_FREE(&unmapped);
}

void residency_job_read_pages(struct residency_job *task)
{
    struct reader *reader = NULL;
    pid_t tid = task->tid ? task->tid : procfs_live_thread(task->pid);
    task->has_footprint = process_reader_open(task->pid, tid, &reader) == 0 &&
                          footprint_read(&task->footprint, reader, &task->left_out,
                                         baseline_state(&task->baseline).footprint);
    struct progress progress = {.deadline = clock_now() + WALK_TIMEOUT};
    if (task->has_footprint && task->walks &&
        accounts_may_walk(&(struct memory_account){0}, task->pid, &progress))
        account_read(reader, task->allocator, &task->layout, &progress);
    reader_destroy(reader);
}

void residency_job_conclude(struct residency_job *task)
{
    if (!task->has_footprint)
        return;
    const struct memory_growth *growth = &task->growth;
    struct evidence evidence = {
        baseline_state(&task->baseline),
        {&task->footprint, &task->layout},
        task->baseline.is_late,
        &task->baseline.mapped,
        &task->mappings,
        task->blocks,
        task->mapped_by,
        growth->anonymous + growth->file + growth->shared + growth->swap,
    };
    task->residency = reconcile(&evidence, &task->causes);
    task->causes.known = growth->known;
}

static void run(struct job *job)
{
    residency_job_read_pages((struct residency_job *)job);
    residency_job_conclude((struct residency_job *)job);
}

static void destroy(struct job *job)
{
    struct residency_job *task = (struct residency_job *)job;
    VEC_FREE(&task->left_out);
    baseline_release(&task->baseline);
    mapping_snapshot_release(&task->mappings);
    snapshot_destroy(task->blocks);
    footprint_release(&task->footprint);
    heap_layout_release(&task->layout);
    residency_release(task->residency);
    free(task);
}

struct residency_job *residency_job_create(const struct process *process, pid_t tid, uint64_t age)
{
    struct residency_job task = {
        {run, destroy, .owners = 1},
        process->info.pid,
        tid,
        {0},
        baseline_share(&process->baseline),
        mapping_table_snapshot(process->mappings),
        heap_snapshot(process->heap, NEVER),
        age ? minus_u64(clock_now(), age) : NEVER,
        .growth = process->info.growth,
        process->allocator,
    };
    return xcopy(&task, sizeof task);
}

void residency_job_store(const struct residency_job *task, struct process *process)
{
    if (!task->residency)
        return;
    residency_release(process->residency);
    process->residency = residency_share(task->residency);
    process->info.causes = task->causes;
    if (!task->causes.was_walked || task->baseline.is_empty)
        return;
    const struct heap_layout *start = baseline_state(&task->baseline).layout;
    VEC_FREE(&process->info.sizes);
    process->info.sizes = reconcile_sizes(start, &task->layout);
    process->info.sizes_since = start->ended_at;
}

void residency_job_add_all(struct recording *recording, bool reads_running)
{
    VEC_EACH (recorded, &recording->processes) {
        const struct process *process = process_of(recorded);
        if (process->residency || !reads_running || process->closed_at)
            recorded_process_set_residency(recorded, process->residency);
        else
            recorded->reading = &residency_job_create(process, 0, recording->run.older_than)->job;
    }
}

void residency_job_complete(struct recording *recording)
{
    VEC_EACH (recorded, &recording->processes) {
        struct residency_job *task = (struct residency_job *)recorded->reading;
        if (!task)
            continue;
        run(&task->job);
        recorded_process_set_residency(recorded, task->residency);
        recorded->info.causes = task->causes;
        job_release(recorded->reading);
        recorded->reading = NULL;
    }
}
