/* File names with %p (pid), %n (name), %t (UTC time) and %%. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"

struct pattern_values {
    pid_t pid;
    const char *name; /* the target chooses it, so only harmless characters are kept */
    uint64_t time;    /* nanoseconds since the epoch */
};

MUST_CHECK int pattern_check(const char *pattern, struct failure *why);

/* The pattern must have passed the check. The caller frees the result. */
char *pattern_expand(const char *pattern, const struct pattern_values *values);
