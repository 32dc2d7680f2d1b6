#include "session/heaps/exit_readings.h"

/* How long a process is kept from ending. */
#define READING_TIMEOUT (2 * SECOND)

void exit_readings_start(struct exit_readings *readings, struct process *process,
                         const struct stop *stop, const struct options *options)
{
    struct residency_job *task =
        residency_job_create(process, thread_tid(stop->thread), options->older_than);
    task->walks = options->walks_for_residency;
    worker_add(readings->worker, &task->job);
    process->users++;
    VEC_PUSH(&readings->all, {process, stop->tracee, .task = task});
}

void exit_readings_keep(struct exit_readings *readings, const struct thread *thread)
{
    thread_keep_in_exit_stop(thread);
    readings->all.items[readings->all.count - 1].kept = thread_tid(thread);
}

static void resume(const struct exit_readings *readings, struct exit_reading *reading)
{
    if (reading->kept)
        tracer_resume_kept(readings->tracer, reading->kept);
    reading->kept = 0;
}

void exit_readings_let_go(struct exit_readings *readings, const struct tracee *tracee)
{
    VEC_EACH (reading, &readings->all) {
        if (!tracee || reading->tracee == tracee)
            resume(readings, reading);
    }
}

bool exit_readings_keep_threads(const struct exit_readings *readings)
{
    VEC_EACH (reading, &readings->all) {
        if (reading->kept)
            return true;
    }
    return false;
}

static void take_results(const struct exit_reading *reading)
{
    residency_job_store(reading->task, reading->process);
    reading->process->users--;
    job_release(&reading->task->job);
}

uint64_t exit_readings_poll(struct exit_readings *readings)
{
    uint64_t due = NEVER;
    for (size_t i = readings->all.count; i-- > 0;) {
        struct exit_reading *reading = &readings->all.items[i];
        bool is_done = reading->task->job.done;
        uint64_t deadline = reading->task->job.added_at + READING_TIMEOUT;
        if (is_done || clock_now() >= deadline)
            resume(readings, reading);
        due = reading->kept ? min_u64(due, deadline) : due;
        if (is_done) {
            take_results(reading);
            VEC_SWAP_OUT(&readings->all, i);
        }
    }
    return due;
}

void exit_readings_finish(struct exit_readings *readings)
{
    VEC_EACH (reading, &readings->all) {
        while (!worker_wait(readings->worker, &reading->task->job, NEVER / 2))
            continue;
        take_results(reading);
    }
    VEC_FREE(&readings->all);
}
