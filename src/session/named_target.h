/* The process or the core file that `inspect` or `stacks` was given. */
#pragma once

#include "cli/options.h"
#include "output/run_info.h"
#include "target/reader.h"

/* Finds the process, fills in its pid and names, and checks that we may read it and, if it `stops`,
 * trace it. A failure begins "cannot VERB PID". */
MUST_CHECK int named_target_find_process(const struct options *options, bool stops,
                                         const char *verb, struct process_info *info,
                                         struct failure *why);

/* Fills in the pid, the names and the ending of a core file's process. */
void named_target_describe_core(const struct options *options, const struct reader *core,
                                struct process_info *info, struct warnings *warnings);

/* Whether the outputs can be written under the names that they have for this process. */
MUST_CHECK int named_target_check_outputs(const struct options *options,
                                          const struct process_info *info, struct failure *why);
