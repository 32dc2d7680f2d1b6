/* Whether a tracee's seccomp filters allow some system calls. They are tried in a throw-away child
 * of ours, so that a filter kills that and not the target. */
#pragma once

#include "base/failure.h"
#include "ptrace/tracer.h"

/* Makes the calls, setting `*syscall_name` to the name of each before it does. True if all worked.
 */
typedef bool seccomp_trial(const char *volatile *syscall_name);

/* The tracee must be held. Fails with -EPERM if a filter forbids a call, and with -EACCES if a
 * filter can neither be read nor be known to be our own. */
MUST_CHECK int seccomp_check(const struct tracee *tracee, seccomp_trial *trial,
                             struct failure *why);
