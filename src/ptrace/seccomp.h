/* Checks whether a tracee's seccomp filters allow a set of system calls. The calls are made in a
 * throw-away child of ours under the same filters, so a fatal filter kills the child and not the
 * target. */
#pragma once

#include "base/failure.h"
#include "procfs/status.h"
#include "ptrace/tracer.h"

/* What a thread's status file says of its filters. */
struct seccomp_state {
    uint64_t mode, count;
};

struct seccomp_state seccomp_state_of(const struct status *status);

/* Makes the system calls, setting `*syscall_name` before each. True if all of them worked. */
typedef bool seccomp_trial(const char *volatile *syscall_name);

/* The tracee must be held. Fails with -EPERM if a filter forbids a call, and with -EACCES if a
 * filter can neither be read nor be known to be our own. */
MUST_CHECK int seccomp_check(const struct tracee *tracee, seccomp_trial *trial,
                             struct failure *why);
