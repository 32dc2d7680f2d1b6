/* A thread that runs jobs, one at a time and in order. It starts with its first job. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

/* The first member of a struct that holds the job's inputs and results. Its maker sets the two
 * functions, and may read the results once `done` is set. */
struct job {
    void (*run)(struct job *job);
    void (*destroy)(struct job *job); /* called in whichever thread is the last to release it */
    atomic_bool done;
    uint64_t added_at;
    atomic_int owners;
    struct job *next;
};

struct worker;

/* `wakeup` is signalled after each job, unless it is -1. */
struct worker *worker_create(int wakeup);

/* Waits for the job that is running, and drops the rest. `worker` may be NULL. */
void worker_destroy(struct worker *worker);

/* With no worker, the job runs at once in this thread. The caller must release the job. */
void worker_add(struct worker *worker, struct job *job);

/* Waits until the job is done, or until it or one ahead of it is `patience` old. Returns `done`. */
bool worker_wait(struct worker *worker, const struct job *job, uint64_t patience);

/* Whether this thread is a worker that is being destroyed, so that its job should give up. */
bool worker_is_stopping(void);

/* The job still runs. `job` may be NULL. */
void job_release(struct job *job);
