/* The command `inspect`: what a process or a core file holds now. */
#pragma once

#include "cli/options.h"
#include "report/recording.h"

/* The caller destroys the recording, which has one process and no samples. The process is neither
 * stopped nor traced when this returns. */
MUST_CHECK int inspection_run(const struct options *options, struct recording **recording,
                              struct failure *why);
