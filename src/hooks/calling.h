/* Checks that the gate can run a function that the user has named. */
#pragma once

#include "hooks/hook.h"

/* The gate calls an allocating function, which therefore finds the gate's frame where it expects
 * its caller's. Fails with -ENOTSUP for a function that would notice. The cause is worded to follow
 * "cannot hook NAME: ". */
MUST_CHECK int calling_check(const struct hook *hook, struct failure *why);
