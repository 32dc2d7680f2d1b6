#include "session/merger.h"

#include "report/ended/merged.h"
#include "report/ended/notable.h"

/* A batch starts when over MOST_ENDED processes have ended, and leaves at least LATEST_KEPT. */
#define MOST_ENDED 1000
#define LATEST_KEPT 750
#define LARGEST_BATCH 500

struct batch {
    struct job job;
    struct merger *merger;
    process_pointers processes;
    struct recording *recording; /* of those */
    struct merged *merged;       /* without them, and then with them */
};

struct merger {
    struct capture_context context;
    struct reporter *reporter;
    struct worker *worker;
    struct batch *batch;              /* or NULL */
    struct largest_processes largest; /* the worker's, while there is a batch */
    process_pointers ranked;          /* those that stay apart while they are among the largest */
};

struct merger *merger_create(struct capture_context context, struct reporter *reporter)
{
    struct merger merger = {context, reporter, .worker = worker_create(-1)};
    return xcopy(&merger, sizeof merger);
}

/* ---- On the worker */

/* Returns an array by process. */
static bool *find_unremarkable(struct largest_processes *largest, const struct recording *recording,
                               const struct profile *profile)
{
    size_t count = recording->processes.count;
    bool *found = xzalloc(count, sizeof *found);
    for (size_t i = 0; i < count; i++) {
        found[i] = !notable_has_failed(&profile->processes.items[i]);
        if (found[i])
            notable_rank(largest, profile, &profile->processes.items[i],
                         recording->processes.items[i].handle);
    }
    for (size_t i = 0; i < count; i++)
        found[i] &= !notable_is_ranked(largest, recording->processes.items[i].handle);
    return found;
}

/* Without the memory to name their stacks, the processes stay apart. */
static void merge(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    struct merger *merger = batch->merger;
    struct profile *profile = reporter_build_figures(merger->reporter, batch->recording);
    if (!profile)
        return;
    bool *may_merge = find_unremarkable(&merger->largest, batch->recording, profile);
    struct merged *before = batch->merged;
    batch->merged = merged_copy(before);
    merged_release(before);
    merged_add(batch->merged, batch->recording, profile, may_merge);
    free(may_merge);
    profile_destroy(profile);
    reporter_write_merged_processes(merger->reporter, batch->recording);
}

static void destroy_batch(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    VEC_FREE(&batch->processes);
    merged_release(batch->merged);
    recording_destroy(batch->recording);
    free(batch);
}

/* The recording has the last references to its merged processes, whose heaps may be large. */
static void free_processes(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    recording_destroy(batch->recording);
    batch->recording = NULL;
}

/* ---- On the tracing thread */

static struct batch *start(struct merger *merger, struct batch batch, void (*run)(struct job *job))
{
    struct batch *started = xcopy(&batch, sizeof batch);
    started->job.run = run;
    started->job.destroy = destroy_batch;
    started->merger = merger;
    worker_add(merger->worker, &started->job);
    return started;
}

/* A process that is no longer among the largest goes into a later batch. */
static void update_ranked(struct merger *merger, const process_pointers *examined)
{
    for (size_t i = merger->ranked.count; i-- > 0;) {
        if (notable_is_ranked(&merger->largest, &merger->ranked.items[i]->handle))
            continue;
        process_table_return_ended(merger->context.processes, merger->ranked.items[i]);
        VEC_SWAP_OUT(&merger->ranked, i);
    }
    VEC_EACH (process, examined) {
        if (!(*process)->handle.group && notable_is_ranked(&merger->largest, &(*process)->handle))
            VEC_PUSH(&merger->ranked, *process);
    }
}

static void finish_batch(struct merger *merger, struct creations *creations)
{
    struct batch *batch = merger->batch;
    update_ranked(merger, &batch->processes);
    VEC_EACH (process, &batch->processes) {
        if (creations && (*process)->handle.group)
            creations_forget(creations, *process);
    }
    process_table_replace_merged(merger->context.processes, batch->merged);
    job_release(&start(merger, (struct batch){.recording = batch->recording}, free_processes)->job);
    batch->recording = NULL;
    job_release(&batch->job);
    merger->batch = NULL;
}

void merger_poll(struct merger *merger, struct creations *creations)
{
    struct process_table *table = merger->context.processes;
    if (merger->batch && merger->batch->job.done)
        finish_batch(merger, creations);
    size_t ended = process_table_count_ended(table);
    if (merger->batch || ended <= MOST_ENDED)
        return;
    struct batch batch = {
        .processes = process_table_take_ended(table, min_u64(ended - LATEST_KEPT, LARGEST_BATCH))};
    if (!batch.processes.count)
        return;
    batch.recording = capture_ended(&merger->context, &batch.processes);
    batch.merged = merged_share(process_table_merged(table));
    merger->batch = start(merger, batch, merge);
}

void merger_destroy(struct merger *merger, struct creations *creations)
{
    if (merger->batch) {
        while (!worker_wait(merger->worker, &merger->batch->job, NEVER / 2))
            continue;
        finish_batch(merger, creations);
    }
    worker_destroy(merger->worker);
    VEC_FREE(&merger->ranked);
    free(merger);
}
