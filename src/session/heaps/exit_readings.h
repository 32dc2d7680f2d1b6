/* Reads each process's residency as it ends, in whatever way. Its last thread is kept in its exit
 * stop, so that the memory stays, until a worker has read the pages. exit_checks.h drives this. */
#pragma once

#include "cli/options.h"
#include "session/heaps/residency_job.h"

/* Its maker sets the first two fields, and leaves the rest zero. */
struct exit_readings {
    const struct tracer *tracer;
    struct worker *worker;
    VEC(struct exit_reading {
        struct process *process;
        const struct tracee *tracee;
        struct residency_job *task;
        pid_t kept; /* or 0 */
    })
    all;
};

/* The stop is that of the process's last thread. */
void exit_readings_start(struct exit_readings *readings, struct process *process,
                         const struct stop *stop, const struct options *options);

/* Takes over the resuming of the thread for which a reading has just been started. */
void exit_readings_keep(struct exit_readings *readings, const struct thread *thread);

/* Resumes the tracee's kept thread, or with NULL every kept thread. */
void exit_readings_let_go(struct exit_readings *readings, const struct tracee *tracee);

bool exit_readings_keep_threads(const struct exit_readings *readings);

/* Stores the results that are ready, and resumes the threads that have waited enough. Returns when
 * to call it again. */
uint64_t exit_readings_poll(struct exit_readings *readings);

/* Waits for all the results. No process may be traced any more. */
void exit_readings_finish(struct exit_readings *readings);
