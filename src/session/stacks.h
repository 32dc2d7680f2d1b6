/* The command `stacks`: where each thread of a process or a core file is. */
#pragma once

#include "cli/options.h"
#include "report/recording.h"

/* The caller destroys the recording, which has one process and no samples. The process is neither
 * stopped nor traced when this returns. */
MUST_CHECK int stacks_run(const struct options *options, struct recording **recording,
                          struct failure *why);
