/* What the summary says of the time for which the profiler kept threads waiting. */
#pragma once

#include "output/run_info.h"
#include "output/summary/lines.h"

/* Adds nothing unless that was over 2% of the run. */
void summary_add_waiting(summary_lines *out, const struct run_info *run);
