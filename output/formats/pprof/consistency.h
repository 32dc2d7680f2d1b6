/* Checks that the facts of a file agree with each other and with its samples, as far as reports
 * rely on that. */
#pragma once

#include "output/profile.h"

/* Gives a clause on the first flaw, or NULL. */
const char *pprof_find_inconsistency(const struct profile *profile);
