/* Tells what a process's growth consists of, and names the largest sites of each cause. */
#pragma once

#include "output/profile.h"
#include "output/summary/lines.h"

/* One sentence on the process that grew the most, for the caller to free. NULL if none grew by
 * enough to explain. */
char *causes_describe(const struct profile *profile);

/* Adds that sentence and a table, if there is one. */
void summary_add_causes(summary_lines *out, const struct profile *profile);
