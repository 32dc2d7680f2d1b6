/* Finds the label of the thread that made a call: its name, as thread_label() folds it. The gate
 * gives no thread id, so the thread is found by its thread pointer, or else by its stack. */
#pragma once

#include "ptrace/tracer.h"

/* Of one program. Threads with further labels share "[other threads]". */
#define THREAD_MAX_LABELS 100

struct thread_names;

struct thread_names *thread_names_create(bool is_hands_off);
void thread_names_destroy(struct thread_names *names);

/* What gate_thread_pointer() must be given. */
uint32_t thread_names_cpu_features(void);

/* What is known of the thread that made a call. */
struct caller {
    pid_t tid;               /* of a thread that is stopped at the call, or 0 */
    uint64_t thread_pointer; /* see gate_thread_pointer() */
    uint64_t sp;
    bool is_parked; /* it waits in the gate, at this call */
};

/* NULL if the thread or its name is in doubt. The result lasts as long as `names`. A name is read
 * once for all the calls with the same `now`, which must have been made by then. */
const char *thread_names_find(struct thread_names *names, struct tracee *tracee,
                              struct caller caller, uint64_t now);

/* The thread has stopped on its way to exit. Its last calls have yet to be named. */
void thread_names_on_exit(struct thread_names *names, const struct thread *thread);
