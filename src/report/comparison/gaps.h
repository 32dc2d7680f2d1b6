/* What a baseline did not see, and so cannot be said to have grown. */
#pragma once

#include "output/profile.h"

/* Whether the baseline's figure of that type may lack some of the process's memory. */
bool gaps_in_process(const struct profile *baseline, const struct profile_process *process,
                     size_t type);

/* Says which process that is true of, or gives NULL. The caller frees it. */
char *gaps_describe(const struct profile *baseline, size_t type);
