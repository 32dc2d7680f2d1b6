/* File names with %p (pid), %n (name), %t (UTC time) and %%. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"

struct pattern_values {
    pid_t pid;
    const char *name; /* the target chooses it, so only harmless characters are kept */
    uint64_t time;    /* nanoseconds since the epoch */
    unsigned pid_use; /* with --per-process, N for the Nth process with this pid; else 0 */
};

MUST_CHECK int pattern_check(const char *pattern, struct failure *why);

/* The pattern must have passed pattern_check(). The caller frees the result. With --per-process, a
 * pattern with no %p gets ".%p" before its extensions. */
char *pattern_expand(const char *pattern, const struct pattern_values *values);
