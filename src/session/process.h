/* One process that is or was profiled. It keeps its books through an exec. */
#pragma once

#include "probe/probe.h"
#include "report/recording.h"

struct cgroup;

struct process {
    struct process_info info;
    const struct module *executable;
    struct stack_trace crash_stack;
    struct heap *heap;
    struct footprint first_footprint; /* of its present image */
    struct cgroup *cgroup;            /* or NULL */
    uint64_t ended_at;                /* when its books were closed, or 0 */
    bool is_awaited;                  /* the run begins when it is armed */
};

/* Its live bytes count towards `tree`. */
struct process *process_create(pid_t pid, struct gauge *tree);
void process_destroy(struct process *process);

void process_on_exec(struct process *process);
void process_on_armed(struct process *process, const struct probe *probe);
void process_measure(struct process *process, const struct probe *probe, pid_t tid);

/* A thread is at its exit stop. If its signal kills the process, that keeps its stack. */
void process_on_thread_exit(struct process *process, struct probe *probe,
                            const struct thread *thread, int status);

/* It has ended, or is let go. */
void process_close(struct process *process);

/* Only blocks that are at least `age` old count as in use. */
struct recorded_process process_capture(const struct process *process, uint64_t now, uint64_t age);
