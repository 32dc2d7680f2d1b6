/* Finds the name of the thread that made a call. */
#pragma once

#include "ptrace/tracer.h"

struct thread_names;

struct thread_names *thread_names_create(void);
void thread_names_destroy(struct thread_names *names);

/* What gate_thread_pointer() must be given. */
uint32_t thread_names_cpu_features(void);

/* What is known of the thread that made a call. */
struct caller {
    pid_t tid;               /* or 0 */
    uint64_t thread_pointer; /* see gate_thread_pointer() */
    uint64_t sp;
};

/* NULL if it is unknown. The result lasts until the next call. */
const char *thread_names_find(struct thread_names *names, struct tracee *tracee,
                              struct caller caller, uint64_t now);

/* The thread has stopped on its way to exit. Its last calls have yet to be named. */
void thread_names_on_exit(struct thread_names *names, const struct thread *thread);
