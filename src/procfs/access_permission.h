/* The kernel's rules for who may trace whom: ptrace(2), "Ptrace access mode checking". */
#pragma once

#include "base/failure.h"

/* `thread` is the directory of a live thread under `proc`. */

/* Fails only if an attempt to attach is sure to fail. */
MUST_CHECK int access_permission_check(const char *proc, const char *thread, struct failure *why);

/* Gives the likeliest cause of an attempt that was refused. Always fails. */
int access_permission_explain(const char *proc, const char *thread, struct failure *why);
