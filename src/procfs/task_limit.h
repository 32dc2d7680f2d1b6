/* The limit on how many processes and threads there can be, of which ours use up a part. */
#pragma once

#include "base/common.h"

/* The lowest of our RLIMIT_NPROC and the pids.max of our cgroup and of its ancestors that are
 * mounted; UINT64_MAX if there is none. */
uint64_t task_limit_read(void);
