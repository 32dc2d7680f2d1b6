/* What is known of a run and of its processes, apart from their stacks. The session fills these
 * structs in, and a profile keeps copies of them. */
#pragma once

#include <sys/types.h>

#include "base/warnings.h"
#include "output/crash_details.h"
#include "output/growth_causes.h"
#include "output/heap_findings.h"
#include "output/memory_account.h"
#include "output/size_changes.h"

/* How a process ended. All zeros is one that was still running. */
struct process_ending {
    bool known;
    int wait_status;
    bool by_oom_killer;
    bool by_timeout;   /* it still ran when --timeout passed */
    bool was_given_up; /* we stopped tracing it early, so it may have ended unseen */
};

/* Each gives -1 unless the process ended in that way. */
int process_ending_exit_status(struct process_ending ending);
int process_ending_signal(struct process_ending ending);

/* Such as "exited with status 0". */
struct ending_text {
    char text[96];
};
struct ending_text process_ending_text(struct process_ending ending);

/* How the kernel's figures for a process changed while it was profiled, in bytes. */
struct memory_growth {
    bool known;
    int64_t anonymous, file, shared; /* resident */
    int64_t swap;
    int64_t mapped;  /* private and writable, resident or not */
    int64_t threads; /* a count */
};

struct process_info {
    pid_t pid;
    char *name;        /* the kernel's short name for it */
    char *command;     /* its command line, joined by spaces */
    bool was_profiled; /* an allocator was hooked in the last program that it ran */
    bool is_command;   /* we launched it; a merged profile may have several such */
    struct memory_growth growth;
    struct growth_causes causes;
    struct memory_account memory;   /* at the end */
    struct heap_findings *findings; /* NULL unless its blocks were inspected; copies share it */
    size_changes sizes;
    uint64_t sizes_since; /* when the first of their two walks ended, by clock_now() */
    struct process_ending ending;
    pid_t crashed_thread;    /* the thread that got the fatal signal, or 0 */
    uint32_t handler_frames; /* the innermost frames of its stack that are a crash handler's */
    bool has_fault_address;
    uint64_t fault_address;
    struct crash_details crash;
    /* If not 0, this stands for a group of so many ended processes whose figures were merged. It
     * has their name and their ending, a `pid` of 0, and a `command` that says what it is. */
    uint32_t merged_count;
};

struct process_info process_info_copy(const struct process_info *process);
void process_info_release(struct process_info *process);

/* Each gives a clause on why the findings may lack some of the process's blocks, or some of its
 * leaks; or NULL if they are whole. */
const char *process_census_gap(const struct process_info *process);
const char *process_leaks_gap(const struct process_info *process);

/* The memory of a profile's processes together. */
struct timeline_point {
    uint64_t time; /* nanoseconds since profiling began */
    uint64_t live_bytes, anonymous_rss;
};

typedef VEC(struct timeline_point) timeline_points;

/* For how much of the run the profiler kept some thread waiting, in thousandths of its duration.
 * Both are 0 if the waits were too few to tell. */
struct waiting {
    uint32_t permille;
    uint32_t loader_permille; /* the part of that which was at the loading of libraries */
    bool allows_hands_off;    /* the run could have had --hands-off, and did not */
};

#define HANDS_OFF_CAVEAT                                                                           \
    "with --hands-off the process is not traced, so a crash gets no stack, and its exit status "   \
    "and its children are not seen"

#define END_REASON_SIZE 160

struct run_info {
    const char *breakpoints; /* "fast" or "trap"; a static string */
    uint64_t fixed_rate;     /* 0 if the rate was automatic */
    uint64_t older_than;     /* nanoseconds, or 0 */
    bool launched;
    bool is_hands_off;
    bool is_thread_dump; /* of the command `stacks`: it has threads, and nothing of a heap */
    bool is_inspection;  /* nothing was sampled: stacks are the ways from roots to blocks */
    bool is_of_core;
    bool checks_leaks;
    bool has_residency;        /* resident_space was measured, or was asked for */
    bool has_frees, has_sizes; /* with --alloc, either may be unknown */

    uint64_t started;                 /* nanoseconds since the epoch */
    uint64_t duration;                /* nanoseconds */
    char end_reason[END_REASON_SIZE]; /* such as "the duration passed" */
    bool has_profiled;                /* `was_profiled` is true of some process */
    struct warnings warnings;
    timeline_points timeline;
    struct waiting waiting;
};

struct run_info run_info_copy(const struct run_info *run);
void run_info_release(struct run_info *run);
