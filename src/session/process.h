/* One process that is or was profiled. It keeps its heap accounts through an exec, while each
 * program that it runs gets a new probe. */
#pragma once

#include "probe/probe.h"
#include "procfs/cgroup.h"
#include "procfs/memory_usage.h"
#include "report/recording.h"
#include "session/heaps/baseline.h"
#include "session/heaps/heap_source.h"
#include "session/threads/last_threads.h"

/* What a process had in its heap when we began to profile its present program. */
enum heap_start {
    HEAP_WAS_UNKNOWN, /* we attached to it */
    HEAP_WAS_EMPTY,
    HEAP_WAS_INHERITED, /* from a parent that we profile */
};

/* The latest fault or SIGABRT of a process's present program. */
struct crash_signal {
    pid_t tid;          /* 0 if there was none */
    bool has_registers; /* only in a Go program */
    struct frame_registers registers;
};

typedef VEC(struct process *) process_pointers;

/* What the processes of a session keep up to date together, so that no event has to visit them all.
 * All zeros is none. */
struct process_tally {
    struct gauge live; /* this and the next are sums over those that are not closed */
    uint64_t anonymous_rss;
    size_t open;
    process_pointers closed; /* the oldest first, until they are taken to be merged */
};

struct process {
    struct process_handle handle; /* must be first: process_of() casts from it */
    uint64_t serial;              /* as in struct recorded_process */
    struct process_tally *tally;
    unsigned users; /* the bindings and exit checks that point to it, and may still change it */
    VEC(struct module_set *) modules; /* of its address spaces that are gone */
    struct process_info info;
    struct heap *heap;
    struct mapping_table *mappings;
    const struct module *executable; /* or NULL */
    const char *allocator;           /* see hooks/main_allocator.h */
    struct heap_source *source;      /* from its detach until its heap has been read; or NULL */
    struct heap_findings *findings;  /* of its check for leaks; or NULL */
    struct baseline baseline;        /* of its present program */
    struct job *reading;             /* of its residency, after its detach; or NULL */
    struct residency *residency;     /* at its end; or NULL */
    struct stack_trace crash_stack;  /* it owns the frames */
    struct memory_usage first_usage; /* when its present program was armed */
    uint64_t anonymous_rss;          /* as it was last read */
    timeline_points timeline;        /* its own, if the table keeps one for each */
    struct cgroup *cgroup;           /* or NULL */
    uint64_t closed_at;              /* when it ended or was given up on; or 0 */
    enum heap_start heap_start;
    bool is_awaited; /* profiling begins only when this process is armed */
    struct stack_trace allocating_stack, freeing_stack; /* as in struct recorded_process */
    struct last_threads last_threads;
    struct crash_signal crash_signal;
};

/* The caller releases its handle. */
struct process *process_create(pid_t pid, uint64_t serial, struct process_tally *tally);

void process_on_exec(struct process *process);

/* Reads its name and command line again, since an untraced process calls exec unseen. */
void process_update_names(struct process *process);

/* `tid` is a live thread of the process, here and below. */
void process_on_armed(struct process *process, struct probe *probe, pid_t tid);

/* Updates how much the process has grown, and the kernel's figures in its account. */
void process_measure(struct process *process, struct probe *probe, pid_t tid);

/* The same at the exit stop of its last thread. The size that it has then bounds its live bytes. */
void process_measure_at_exit(struct process *process, struct probe *probe, pid_t tid);

/* It has ended, or we have given up on it. Its blocks no longer age, or count in the sum of
 * all processes. */
void process_close(struct process *process);

void process_set_rss(struct process *process, uint64_t anonymous);

/* Its live bytes, and its RSS as it was last read. */
struct timeline_point process_point(const struct process *process, uint64_t time);

/* The process that a session's recording has. */
static inline struct process *process_of(const struct recorded_process *recorded)
{
    return (struct process *)recorded->handle;
}

/* Only who it is. */
struct recorded_process process_record_identity(struct process *process);

/* Only blocks that are at least `age` old count as in use. */
struct recorded_process process_record(struct process *process, uint64_t now, uint64_t age);
