/* Whether the kernel's ptrace has all that we need. */
#pragma once

#include "base/failure.h"

/* Fails, with a remedy, on a release of Linux under which a stop could harm a process. */
MUST_CHECK int kernel_check(struct failure *why);
