/* Whether we can trace any process at all, on this kernel and in this sandbox. */
#pragma once

#include "base/failure.h"

/* `proc` is where procfs is mounted. Under a seccomp filter, this forks and reaps a child. */
MUST_CHECK int access_system_check(const char *proc, struct failure *why);
