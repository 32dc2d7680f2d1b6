/* Works out the facts of a pprof file that has none, as far as its period and its comments tell
 * them. No figure of the result is exact. */
#pragma once

#include "output/profile.h"

/* Adds the first process, to a profile that has its types, mappings and comments. `path` names it
 * if nothing else does. */
void pprof_infer_target(struct profile *profile, const char *path);

/* The profile must have all that the file holds, with the file's period in `period`. */
void pprof_infer_facts(struct profile *profile);
