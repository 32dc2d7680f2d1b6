/* The processes of a session, and the probe and the process that each tracee belongs to.
 *
 * A process outlasts its end, unless it is merged: see merger.h. A tracee and its probe last only
 * as long as one address space is traced: an exec ends them, and the process gets new ones. */
#pragma once

#include "session/process.h"

struct process_table;

/* The tracer and the group must outlive it. With `has_own_files`, each process gets a timeline
 * besides that of them all, and its `pid_use`. */
struct process_table *process_table_create(struct tracer *tracer, struct probe_group *probes,
                                           bool has_own_files);
void process_table_destroy(struct process_table *table);

struct tracer *process_table_tracer(const struct process_table *table);

/* Stop them before the table is destroyed. */
struct baseline_readers *process_table_baseline_readers(struct process_table *table);

/* ---- Processes */

struct process *process_table_add(struct process_table *table, pid_t pid);

/* Takes back the last addition, for a process that could not be seized. */
void process_table_remove_last(struct process_table *table);

/* Those that are not merged, in the order in which they were added. */
size_t process_table_count(const struct process_table *table);
struct process *process_table_at(const struct process_table *table, size_t index);

/* The process of -p, or the launched command: the first that was added. */
struct process *process_table_target(const struct process_table *table);

/* The live bytes of all the processes together. */
const struct gauge *process_table_live(const struct process_table *table);

/* The process with that pid that has not ended, or NULL. */
struct process *process_table_find(const struct process_table *table, pid_t pid);

/* Records how the process with that pid ended. Returns it, or NULL if it is none of ours. */
struct process *process_table_end(struct process_table *table, pid_t pid, int wait_status);

/* Profiling begins when no process is awaited any more. */
void process_table_set_awaited(struct process_table *table, struct process *process, bool awaited);
size_t process_table_awaited(const struct process_table *table);

/* Finds the process's memory cgroup, through a live thread. */
void process_table_find_cgroup(struct process_table *table, struct process *process, pid_t tid);

/* Calls cgroup_count_oom_kills() for each cgroup that was found. */
void process_table_count_oom_kills(const struct process_table *table);

/* Calls heap_limit_growth() for each process. From then on the table is full: add no process. */
void process_table_limit_growth(const struct process_table *table, enum heap_growth growth);
bool process_table_is_full(const struct process_table *table);

/* ---- Merging */

/* How many closed processes, the target aside, have yet to be taken. */
size_t process_table_count_ended(const struct process_table *table);

/* Takes up to `most` of those, the oldest that nothing changes any more, in the order of their
 * serial numbers. They stay in the table. The caller frees the list. */
process_pointers process_table_take_ended(struct process_table *table, size_t most);

/* Lets one be taken again. */
void process_table_return_ended(struct process_table *table, struct process *process);

/* The figures of the processes that have left the table, or NULL. */
struct merged *process_table_merged(const struct process_table *table);

/* Shares the new version of those, and removes each process that has a merged group. */
void process_table_replace_merged(struct process_table *table, struct merged *merged);

/* ---- Tracees */

/* Both are NULL for a tracee that we are only letting go of, or that has yet to exec a launched
 * command. A forked child that is not followed has only a probe, to restore its code. */
struct binding {
    struct probe *probe;
    struct process *process;
};

/* Whether the tracee is being profiled, or is about to be. It then has a process. */
static inline bool binding_is_active(struct binding binding)
{
    return binding.probe && probe_is_active(binding.probe);
}

/* A new probe that reports to the process's heap. The caller owns it until it is bound. */
struct probe *process_table_create_probe(const struct process_table *table,
                                         const struct process *process);

/* The table takes over the probe. */
void process_table_bind(struct process_table *table, struct tracee *tracee, struct binding binding);
struct binding process_table_binding(const struct process_table *table,
                                     const struct tracee *tracee);

/* Stops recording in the tracee, and starts the hold in which it is let go. */
void process_table_abandon(const struct process_table *table, struct tracee *tracee);

/* Takes the last events of a tracee that is gone, and destroys it and its probe. */
void process_table_remove_tracee(struct process_table *table, struct tracee *tracee);

/* Calls probe_poll() for each probe, and returns when that is next due. */
uint64_t process_table_poll(struct process_table *table);

/* Calls process_measure() for each process that is being profiled. */
void process_table_measure(const struct process_table *table);

/* The sum over all the tracees. It also updates the `anonymous_rss` of their processes. */
struct rss process_table_rss(const struct process_table *table);

/* ---- Timelines */

/* Adds the live bytes and the RSS as it was last read: to the timeline of all processes together,
 * and to that of `process`, or of each if that is NULL. */
void process_table_add_point(struct process_table *table, struct process *process);

/* The present sum of the processes that are not closed. False if there is none. */
bool process_table_point(const struct process_table *table, struct timeline_point *point);

const timeline_points *process_table_timeline(const struct process_table *table);
