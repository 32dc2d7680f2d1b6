/* What the summary says of the time for which the profiler kept threads waiting. */
#pragma once

#include "output/run_info.h"

/* For the caller to free; NULL unless that was over 2% of the run. */
char *waiting_describe(const struct run_info *run);
