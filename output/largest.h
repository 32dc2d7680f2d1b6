/* The stacks with the highest values. */
#pragma once

#include "output/profile.h"

/* Finds up to `most` samples with the highest values of the default type, the highest first.
 * Suppressed ones are left out. Returns how many it found. */
size_t profile_largest_samples(const struct profile *profile, const struct profile_sample **largest,
                               size_t most);
