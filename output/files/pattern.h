/* File names with %p (pid), %n (name), %t (UTC time) and %%. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"

struct pattern_values {
    pid_t pid;
    const char *name; /* the target chooses it, so only harmless characters are kept */
    uint64_t time;    /* nanoseconds since the epoch */
    unsigned
        pid_use; /* if each process has a file: how many have had this pid, with this one; else 0 */
};

MUST_CHECK int pattern_check(const char *pattern, struct failure *why);

/* The pattern must have passed the check. The caller frees the result. If each process has
 * a file, a pattern with no %p gets ".%p" before its extensions. */
char *pattern_expand(const char *pattern, const struct pattern_values *values);
