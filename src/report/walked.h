/* The figures that come from a walk of the heap, not from samples: all those of an inspection, and
 * the leaked ones of any run. */
#pragma once

#include "report/locations.h"

/* Adds the findings of the profile's newest process to its samples: a sample for each way from a
 * root in an inspection, and else each row's share of the leaks. The leaks that remain go under
 * [unreachable]. The process's samples so far start at the index `first`. */
void walked_add_samples(struct profile *profile, struct locations *locations, size_t first);

/* A process's total of such a type. */
struct amount walked_total(const struct profile *profile, const struct process_info *process,
                           size_t type);

/* The sum of the processes' totals. */
struct amount walked_sum(const struct profile *profile, size_t type);

/* Adds what kept the walks from being whole to the profile's warnings. */
void walked_add_warnings(struct profile *profile);
