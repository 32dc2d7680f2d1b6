/* The command `stacks`: where each thread of a process or a core file is. */
#pragma once

#include "cli/options.h"

/* Prints the report and writes the outputs. The process runs again before any name is looked up. */
MUST_CHECK int stacks_run(const struct options *options, struct failure *why);
