/* Checks whether a tracee's seccomp filters allow a set of system calls. The calls are made in a
 * throw-away child of ours under the same filters, so a fatal filter kills the child and not the
 * target. */
#pragma once

#include "base/failure.h"
#include "ptrace/tracer.h"

/* Makes the system calls, setting `*syscall_name` before each. True if all of them worked. */
typedef bool seccomp_trial(const char *volatile *syscall_name);

/* The tracee must be held. Fails with -EPERM if a filter forbids a call, and with -EACCES if a
 * filter can neither be read nor be known to be our own. */
MUST_CHECK int seccomp_check(const struct tracee *tracee, seccomp_trial *trial,
                             struct failure *why);
