#include "session/heaps/baseline.h"

#include "procfs/process.h"
#include "session/heaps/accounts.h"
#include "target/process_reader.h"

/* How long an attach waits. The figures of the walk go stale more slowly than the pages do. */
#define PAGES_PATIENCE (300 * MILLISECOND)
#define WALK_PATIENCE (50 * MILLISECOND)

#define WALK_TIMEOUT (3 * SECOND)

struct baseline_job {
    struct job job;
    pid_t pid;
    const char *allocator;
    bool has_footprint;
    struct footprint footprint;
    struct heap_layout *layout; /* NULL in a job that reads the pages */
};

static bool may_go_on(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage, (void)fraction;
    return !worker_is_stopping();
}

static void run(struct job *job)
{
    struct baseline_job *task = (struct baseline_job *)job;
    struct progress progress = {job->added_at + WALK_TIMEOUT, .poll = may_go_on};
    struct memory_account account = {0};
    struct reader *reader = NULL;
    if (process_reader_open(task->pid, procfs_live_thread(task->pid), &reader) < 0)
        return;
    reader->skips_vast_mappings = true;
    if (!task->layout)
        task->has_footprint = footprint_read(&task->footprint, reader, &(range_list){0}, NULL);
    else if (accounts_may_walk(&account, task->pid, &progress))
        account_read(reader, task->allocator, task->layout, &progress);
    reader_destroy(reader);
}

static void destroy(struct job *job)
{
    struct baseline_job *task = (struct baseline_job *)job;
    footprint_release(&task->footprint);
    if (task->layout)
        heap_layout_release(task->layout);
    free(task->layout);
    free(task);
}

static struct baseline_job *start(struct worker *worker, struct baseline_job inputs,
                                  uint64_t patience)
{
    struct baseline_job *task = xcopy(&inputs, sizeof inputs);
    task->job.run = run;
    task->job.destroy = destroy;
    worker_add(worker, &task->job);
    worker_wait(worker, &task->job, patience);
    return task;
}

void baseline_readers_stop(struct baseline_readers *readers)
{
    worker_destroy(readers->pages);
    worker_destroy(readers->walks);
    *readers = (struct baseline_readers){0};
}

/* The pages come last, since what the process maps before the hooks are placed gets no stack. */
void baseline_read(struct baseline *baseline, struct baseline_readers *readers,
                   struct baseline_request request)
{
    if (!readers->pages)
        *readers = (struct baseline_readers){worker_create(-1), worker_create(-1)};
    if (request.walks) {
        struct baseline_job walk = {
            .pid = request.pid, request.allocator, .layout = xzalloc(1, sizeof *walk.layout)};
        baseline->walk = start(readers->walks, walk, request.waits ? WALK_PATIENCE : 0);
    }
    baseline->pages = start(readers->pages, (struct baseline_job){.pid = request.pid},
                            request.waits ? PAGES_PATIENCE : 0);
}

void baseline_on_armed(struct baseline *baseline, const struct maps *maps)
{
    if (!baseline->pages || baseline->mapped.count)
        return;
    baseline->mapped = maps_ranges(maps);
    baseline->is_late = !baseline->pages->job.done;
}

struct baseline baseline_share(const struct baseline *baseline)
{
    if (baseline->pages)
        baseline->pages->job.owners++;
    if (baseline->walk)
        baseline->walk->job.owners++;
    struct baseline copy = {baseline->is_empty, baseline->is_late, baseline->pages,
                            .walk = baseline->walk};
    range_list_unite(&copy.mapped, &baseline->mapped);
    return copy;
}

void baseline_release(struct baseline *baseline)
{
    if (baseline->pages)
        job_release(&baseline->pages->job);
    if (baseline->walk)
        job_release(&baseline->walk->job);
    VEC_FREE(&baseline->mapped);
    *baseline = (struct baseline){0};
}

struct memory_state baseline_state(const struct baseline *baseline)
{
    static const struct footprint NO_PAGES;
    static const struct heap_layout UNKNOWN, EMPTY = {.has_stacks = true, .has_heap = true};
    if (baseline->is_empty)
        return (struct memory_state){&NO_PAGES, &EMPTY};
    const struct baseline_job *pages = baseline->pages, *walk = baseline->walk;
    return (struct memory_state){
        pages && pages->job.done && pages->has_footprint ? &pages->footprint : NULL,
        walk && walk->job.done ? walk->layout : &UNKNOWN,
    };
}
