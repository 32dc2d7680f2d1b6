/* A survey lists the blocks of a process or a core file, and finds who holds them and which leak.
 * It only reads. Whatever goes wrong, its findings say what is missing and why. */
#pragma once

#include "inspect/progress.h"
#include "output/heap_findings.h"
#include "output/memory_account.h"
#include "target/module_store.h"
#include "target/reader.h"
#include "target/thread_state.h"

/* A block that the profiler sampled, and last knew to be live. */
struct sampled_block {
    uint64_t address, size; /* the size that was asked for */
    double weight;          /* how many blocks it stands for */
    uint64_t row;           /* snapshot_row.id */
};

typedef VEC(struct sampled_block) sampled_block_list;

/* All that it points to must outlive the survey. */
struct survey_request {
    struct reader *reader;
    const char *allocator;      /* as for account_read() */
    const module_list *modules; /* their files are opened anew, so any thread may run a survey */
    struct progress *progress;
    uint64_t memory; /* the most that the survey may take */

    bool checks_leaks;
    bool stands_still; /* no thread runs meanwhile, so one pass is exact */

    /* Called at the start of some passes, to append every thread. A check for leaks needs their
     * registers, and copies of their stacks unless they stand still. Otherwise what
     * thread_state_read() gives without a stop will do. On failure leaks are undecided, and the
     * cause says why; the threads that were appended are still used. */
    int (*read_threads)(void *context, thread_state_list *threads, struct failure *why);
    /* With `stands_still`: lets the process run until the next read_threads(), which stops it
     * again. That gets a thread out of malloc or free. NULL if it cannot run. */
    void (*resume)(void *context);
    void *context;

    const sampled_block_list *samples; /* or NULL */
    /* With `stands_still`: every live block is among the samples, but for those of its parent. */
    bool has_every_sample;
    bool is_forked; /* it has blocks of its parent's, which is checked itself */
};

struct survey;

/* Does all the reading of memory. A process that was paused may run again once this returns. */
struct survey *survey_run(const struct survey_request *request);

struct memory_account survey_account(const struct survey *survey);

/* Names what the survey found, from the modules' files, and destroys it. Never NULL. */
struct heap_findings *survey_finish(struct survey *survey);
