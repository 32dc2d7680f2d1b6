/* Reads which of a process's memory is resident, and what its growth consists of. The tracing
 * thread makes the job, which is quick, and any thread may do the rest. */
#pragma once

#include "session/process_table.h"

struct residency_job {
    struct job job; /* running it reads the pages, and concludes */
    pid_t pid, tid;
    range_list left_out;
    struct baseline baseline;
    struct mapping_snapshot mappings;
    struct snapshot *blocks;
    uint64_t mapped_by;
    struct memory_growth growth;
    const char *allocator;
    bool walks; /* its maker may set this: reading the pages then fills `layout` too */

    bool has_footprint;
    struct footprint footprint;
    struct heap_layout layout; /* for account_read() to fill before the conclusion, if at all */

    struct residency *residency; /* NULL until it has concluded, and if nothing could be read */
    struct growth_causes causes;
};

/* The caller releases the job. `tid` is a thread that still has the process's memory, or 0 for any
 * live one. Only mappings that are at least `age` old count. */
struct residency_job *residency_job_create(const struct process *process, pid_t tid, uint64_t age);

/* Leaves out all but what was mapped when the hooks were removed. The process has run on since. */
void residency_job_keep_within(struct residency_job *task, const struct maps *maps);

void residency_job_read_pages(struct residency_job *task);
void residency_job_conclude(struct residency_job *task);

/* Gives the process the results, if there are any. */
void residency_job_store(const struct residency_job *task, struct process *process);

/* Gives each process of a recording its residency: the one that it has at its end, or else, if
 * `reads_running`, a job for residency_job_complete(). */
void residency_job_add_all(struct recording *recording, bool reads_running);

/* Runs the recording's jobs, if it has any. Not for the tracing thread. */
void residency_job_complete(struct recording *recording);
