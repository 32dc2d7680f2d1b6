/* From a snapshot to files and the summary. */
#pragma once

#include "heap/snapshot.h"
#include "output/destination.h"
#include "report/run.h"

/* Names the snapshot, writes it to every destination and prints the summary. A profile that cannot
 * be written is saved elsewhere if possible; that is still a failure, which says where. */
MUST_CHECK int report_publish(const struct snapshot *snapshot, const struct run *run,
                              struct destination *const *destinations, size_t count,
                              struct failure *why);
