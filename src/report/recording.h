/* A recording is a snapshot of all that a session has seen up to one moment. The tracing thread
 * makes it, which is quick, and another thread builds a profile from it, which is slow. Its frames
 * have no names yet. Once its pages have been read, it never changes. */
#pragma once

#include "base/worker.h"
#include "heap/residency.h"
#include "heap/snapshot.h"
#include "output/run_info.h"
#include "output/thread_info.h"
#include "report/thread_creators.h"
#include "symbols/module.h"

/* The copy owns its frames. */
struct stack_trace stack_trace_copy(struct stack_trace stack);

typedef VEC(struct recorded_thread {
    struct thread_info info;
    struct stack_trace stack; /* it owns the frames */
}) recorded_threads;

recorded_threads recorded_threads_copy(const recorded_threads *threads);
void recorded_threads_release(recorded_threads *threads);

/* A counted reference to a session's process, which owns what the frames of its recordings point
 * to. The first member of that process. */
struct process_handle {
    atomic_int owners;
    void (*destroy)(struct process_handle *handle); /* in the thread that is last to release it */
    unsigned pid_use;                               /* as in struct pattern_values */
    size_t group;        /* the merged group that it went into, from 1; or 0 */
    bool has_last_files; /* with --per-process; the reporter's */
};

struct process_handle *process_handle_share(struct process_handle *handle);

/* `handle` may be NULL. */
void process_handle_release(struct process_handle *handle);

struct recorded_process {
    struct process_info info;
    const struct module *executable; /* or NULL */
    struct stack_trace crash_stack;  /* if `info` has a crashed thread; it owns the frames */
    struct snapshot *snapshot;       /* NULL in an inspection */
    struct residency *residency;     /* NULL if its pages were not read */
    struct job *reading;             /* of its pages, which has yet to run; or NULL */
    /* Of the block that `info.crash` is about. They own their frames, and have none if unknown. */
    struct stack_trace allocating_stack, freeing_stack;
    recorded_threads threads;        /* at a crash, a kill or a timeout, or on request */
    struct thread_creators creators; /* if the recording `lists_creators` */
    timeline_points timeline;        /* its own, with --per-process */
    struct process_handle *handle;   /* NULL if it is not of a session */
    uint64_t serial; /* 0 for the target, and rising in the order of the processes */
};

/* Shares the residency. With NULL, the blocks count as resident, since nothing shows that they are
 * not. The snapshot's rows must not have been summed. */
void recorded_process_set_residency(struct recorded_process *process, struct residency *residency);

struct recording {
    struct run_info run;
    bool lists_creators; /* a thread dump has the stacks that made threads, in place of threads */
    VEC(const struct module *) loaded; /* in the traced processes; only for naming addresses */
    struct peak peak;                  /* the most bytes that all the processes held at one time */
    /* The target first. A later recording of the session lacks those that were merged since. */
    VEC(struct recorded_process) processes;
    struct merged *merged; /* the other processes; or NULL */
};

/* `recording` may be NULL. */
void recording_destroy(struct recording *recording);
