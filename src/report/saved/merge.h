/* Merges saved profiles. Their processes stay apart, as those of one run do, so each keeps its own
 * errors and facts. The result has the sample types that all of them have. */
#pragma once

#include "base/failure.h"
#include "output/profile.h"

/* It takes much from the parts, which are then only fit to be destroyed. `paths` name them in a
 * failure. */
MUST_CHECK int merge_profiles(struct profile *const *parts, char *const *paths, size_t count,
                              struct profile **merged, struct failure *why);
