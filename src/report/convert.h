/* From a snapshot to a profile with names and whole numbers. */
#pragma once

#include "heap/snapshot.h"
#include "output/profile.h"
#include "report/run.h"
#include "symbols/namer.h"

/* The profile's sample types are in the order of enum measure. */
struct profile *convert_snapshot(const struct snapshot *snapshot, const struct run *run,
                                 struct namer *namer);
