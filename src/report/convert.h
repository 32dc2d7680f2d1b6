/* From a run to a profile with names and whole numbers. */
#pragma once

#include "output/profile.h"
#include "report/run.h"
#include "symbols/namer.h"

/* The profile has a sample for each row of the run's snapshot, and its types are in the order of
 * enum measure. */
struct profile *convert_run(const struct run *run, struct namer *namer);

/* Makes the run's profile the difference from an earlier moment of it, without the stacks that have
 * not changed. Its facts stay those of the run. */
void convert_subtract(struct profile *profile, const struct run *run, const struct run *base);

/* A profile with a sample of one frame for each of these addresses that is in a module of the run.
 * They are as its profiles show them. */
struct profile *convert_addresses(const struct run *run, struct namer *namer,
                                  const uint64_t *addresses, size_t count);
