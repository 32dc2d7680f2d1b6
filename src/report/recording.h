/* A recording is a snapshot of all that a session has seen up to one moment. The tracing thread
 * makes it, which is quick, and another thread builds a profile from it, which is slow. Its frames
 * have no names yet. Once its pages have been read, it never changes. */
#pragma once

#include "base/worker.h"
#include "heap/residency.h"
#include "heap/snapshot.h"
#include "output/run_info.h"
#include "symbols/module.h"

struct recorded_process {
    struct process_info info;
    const struct module *executable; /* or NULL */
    struct stack_trace crash_stack;  /* if `info` has a crashed thread; it owns the frames */
    struct snapshot *snapshot;       /* NULL in an inspection */
    struct residency *residency;     /* NULL if its pages were not read */
    struct job *reading;             /* of its pages, which has yet to run; or NULL */
};

/* Shares the residency. With NULL, the blocks count as resident, since nothing shows that they are
 * not. The snapshot's rows must not have been summed. */
void recorded_process_set_residency(struct recorded_process *process, struct residency *residency);

struct recording {
    struct run_info run;
    struct peak peak; /* the most bytes that all the processes held at one time */
    /* The target first. A process has the same index in every later recording of the session. */
    VEC(struct recorded_process) processes;
};

/* `recording` may be NULL. */
void recording_destroy(struct recording *recording);
