/* From a run to a profile with names and whole numbers. */
#pragma once

#include "output/profile.h"
#include "report/run.h"
#include "symbols/namer.h"

/* The profile has a sample for each row of the run's snapshot, and its types are in the order of
 * enum measure. */
struct profile *convert_run(const struct run *run, struct namer *namer);
