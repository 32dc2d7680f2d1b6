/* The job that checks an exiting process for leaks, on a worker. */
#pragma once

#include "base/worker.h"
#include "session/heaps/heap_source.h"

struct exit_survey {
    struct job job;
    pid_t pid;
    const char *allocator;
    const struct heap_source *source; /* it must last until the job is done */
    thread_state_list threads;
    bool has_every_sample, is_forked; /* as in struct survey_request */
    uint64_t deadline;
    int wakeup; /* is signalled when `has_read` is set */

    atomic_bool is_cancelled;
    atomic_bool has_read; /* the process's memory is no longer needed */

    /* Once the job is done: */
    struct memory_account account;
    struct heap_findings *findings;
};

/* Takes a copy of the inputs, which are the fields from `pid` to `wakeup`, and takes the threads
 * over. The caller releases the job. */
struct exit_survey *exit_survey_start(struct worker *worker, const struct exit_survey *inputs);
