/* A run at one moment: all that a report says. It never changes, and has no names yet. */
#pragma once

#include <sys/types.h>

#include "base/warnings.h"
#include "heap/sampling.h"
#include "heap/snapshot.h"
#include "procfs/memory_usage.h"
#include "report/wrappers.h"
#include "symbols/module.h"

struct ending {
    bool known; /* false if it was still running */
    int status; /* as wait() gives it */
    bool by_oom_killer;
};

/* Such as "exited with status 0". */
struct ending_text {
    char text[96];
};
struct ending_text ending_text(struct ending ending);

/* The thread that a fatal signal was delivered to. */
struct crash {
    pid_t thread; /* 0 if there is none */
    struct frame *frames;
    size_t depth;
    bool truncated, has_address;
    uint64_t address; /* of the fault */
};

struct process_record {
    pid_t pid;
    char *name;                      /* its short name */
    char *command;                   /* its command line, joined by spaces */
    const struct module *executable; /* or NULL */
    bool was_profiled;               /* an allocator was hooked in its last image */
    struct rates rates;
    struct footprint growth;
    struct ending ending;
    struct crash crash;
    struct snapshot *snapshot;
};

void process_record_release(struct process_record *record);

struct budgets;

struct run_settings {
    const char *breakpoints; /* the kind */
    uint64_t rate;           /* as asked for */
    uint64_t older_than;     /* nanoseconds */
    bool launched;
    bool without_frees, without_sizes; /* as --alloc can be */
    bool with_peak;                    /* in pprof files */
    enum measure type;                 /* that reports show first */
    const struct wrappers *wrappers;   /* or NULL */
    const struct budgets *budgets;     /* or NULL */
};

struct run {
    struct run_settings settings;
    uint64_t started;  /* nanoseconds since the epoch */
    uint64_t duration; /* nanoseconds */
    char ending[160];  /* such as "the duration passed" */
    struct warnings warnings;
    VEC(struct process_record) processes; /* the target first */
    struct estimate peak;                 /* of them all together */
    VEC(struct profile_moment) timeline;

    /* Of all the processes, by run_combine(). */
    struct snapshot *snapshot;
    struct rates rates;
    struct footprint growth; /* known only for a single one */
};

void run_combine(struct run *run);
void run_destroy(struct run *run);

/* The run as if it had only that process. It borrows all but its `snapshot` from the whole. */
struct run run_of_process(const struct run *run, size_t index);

bool run_has_profiled(const struct run *run);
