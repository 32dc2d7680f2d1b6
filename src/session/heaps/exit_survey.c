#include "session/heaps/exit_survey.h"

#include "base/wakeup.h"
#include "procfs/memory_usage.h"

static bool may_go_on(void *context, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    return !((struct exit_survey *)context)->is_cancelled;
}

static int copy_threads(void *context, thread_state_list *threads, struct failure *why)
{
    (void)why;
    thread_states_copy(&((struct exit_survey *)context)->threads, threads);
    return 0;
}

static void run(struct job *job)
{
    struct exit_survey *task = (struct exit_survey *)job;
    if (task->is_cancelled)
        return;
    struct progress progress = {task->deadline, may_go_on, .context = task};
    struct survey_request request = {
        .reader = task->source->reader,
        .allocator = task->allocator,
        .modules = address_space_modules(task->source->space),
        .progress = &progress,
        .memory = memory_room_half(memory_room_read(task->pid)),
        .checks_leaks = true,
        .stands_still = true,
        .read_threads = copy_threads,
        .context = task,
        .samples = &task->source->samples,
        .has_every_sample = task->has_every_sample,
        .is_forked = task->is_forked,
    };
    struct survey *survey = survey_run(&request);
    task->has_read = true;
    wakeup_send(task->wakeup);
    task->account = survey_account(survey);
    task->findings = survey_finish(survey);
}

static void destroy(struct job *job)
{
    struct exit_survey *task = (struct exit_survey *)job;
    thread_states_release(&task->threads);
    heap_findings_release(task->findings);
    free(task);
}

struct exit_survey *exit_survey_start(struct worker *worker, const struct exit_survey *inputs)
{
    struct exit_survey *task = xcopy(inputs, sizeof *inputs);
    task->job.run = run;
    task->job.destroy = destroy;
    worker_add(worker, &task->job);
    return task;
}
