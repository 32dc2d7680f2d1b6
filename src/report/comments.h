/* A profile's comments: lines about its run, which pprof and the text and HTML reports show. */
#pragma once

#include "output/profile.h"

/* The rest of the profile must be complete. */
void comments_add(struct profile *profile);

/* Only those that name the target and count the processes. */
void comments_add_target(struct profile *profile);
