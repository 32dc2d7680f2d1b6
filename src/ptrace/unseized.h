/* The threads that are about to be seized. Their status files are read here, while they all still
 * run, since a thread that is seized or held may be waiting for us. */
#pragma once

#include "base/vec.h"
#include "ptrace/seccomp.h"

struct unseized_thread {
    pid_t tid;
    uint64_t switches; /* how often it has slept; UINT64_MAX if it is not asleep now */
    bool is_idle;      /* it is one of many, and has hardly run; never the main thread */
    struct seccomp_state seccomp;
};

typedef VEC(struct unseized_thread) unseized_threads;

/* Lists the threads of the process that are not traced yet. Kernel workers are left out:
 * stopping one can cancel the I/O that it does for the process. Returns 0 or -errno. */
int unseized_list(const struct tracee *tracee, pid_t pid, unseized_threads *threads);
