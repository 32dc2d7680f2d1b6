/* Why something failed, in words for the user. */
#pragma once

#include "base/common.h"

struct failure {
    char cause[1024];
    char remedy[512]; /* whole sentences, or empty */
};

/* Sets the cause and clears the remedy. Returns -error, so that `return fail(...)` reads well. */
int fail(struct failure *why, int error, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same for the current errno, whose text is appended to the cause. */
int fail_errno(struct failure *why, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds the remedy, and returns `result`: `return remedy(why, fail(why, ...), "Do this.")`. */
int remedy(struct failure *why, int result, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "CONTEXT: " before the cause, and returns `result`. */
int failure_wrap(struct failure *why, int result, const char *format, ...) PRINTF_LIKE(3, 4);
