/* The stacks with the highest values. */
#pragma once

#include "output/profile.h"

/* The samples of one process and size class whose stacks print alike, from the call site outward.
 * They may differ in their addresses, in the wrappers below the site, and in their threads. */
struct merged_stack {
    const struct profile_sample *sample; /* the one with the highest value */
    int64_t values[SAMPLE_TYPE_COUNT];   /* their sums, by type */
};

/* Finds up to `most` stacks with the highest values of the default type, the highest first.
 * Suppressed samples are left out. Returns how many it found. */
size_t profile_largest_stacks(const struct profile *profile, struct merged_stack *largest,
                              size_t most);
