/* The part of resident_space that is mappings: their samples, and their share of the totals. */
#pragma once

#include "report/locations.h"
#include "report/recording.h"

/* Adds samples to the profile's newest process, with their values times `sign`. The profile need
 * not have the type. */
void resident_add_samples(struct profile *profile, struct locations *locations,
                          const struct recorded_process *recorded, int sign);

/* A process's total, given that of its blocks. */
struct amount resident_total(const struct recorded_process *recorded, struct amount blocks);

/* The total of all processes, given theirs and the bounds of all their blocks together. */
struct amount resident_sum(const struct profile *profile, const struct recorded_process *recorded,
                           struct amount blocks);
