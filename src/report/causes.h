/* Tells what a process's growth consists of, and names the largest sites of each cause. */
#pragma once

#include "output/profile.h"

/* One sentence on the process that grew the most, for the caller to free. NULL if none grew by
 * enough to explain. */
char *causes_describe(const struct profile *profile);

/* Prints that sentence and a table, if there is one. Returns whether there was. */
bool causes_print(const struct profile *profile);
