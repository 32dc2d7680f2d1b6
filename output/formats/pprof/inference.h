/* Works out the facts of a pprof file that has none, as far as its period and its comments tell
 * them. No figure of the result is exact. */
#pragma once

#include "output/profile.h"

/* The profile must have all that the file holds, with the file's period in `period`. `path` names
 * the process if nothing else does. */
void pprof_infer_facts(struct profile *profile, const char *path);
