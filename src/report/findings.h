/* What a run can and cannot say, in sentences for the summary and the profile's comments. The
 * caller frees each. NULL is nothing to say. */
#pragma once

#include "heap/snapshot.h"
#include "report/run.h"

/* Whether every call was recorded, so that the allocated figures have no sampling error. */
bool findings_saw_every_call(const struct run *run);

/* The coarsest rate that a measure was sampled at: 1 if it has no sampling error. */
uint64_t findings_coarsest(const struct snapshot *snapshot, const struct run *run,
                           enum measure measure);

/* Two standard errors. The samples cannot show what got none, so one more is allowed for. */
double findings_margin(const struct snapshot *snapshot, const struct run *run, enum measure measure,
                       struct estimate estimate);

char *findings_rates(const struct snapshot *snapshot, const struct run *run);

/* How small a leak could have been missed, and how long a run would see one. */
char *findings_blind_spot(const struct snapshot *snapshot, const struct run *run);

/* The change in live bytes, beside the kernel's figures. */
char *findings_memory(const struct snapshot *snapshot, const struct run *run);

/* If most of the growth is not live allocations: that, and the likely causes. */
char *findings_other_growth(const struct snapshot *snapshot, const struct run *run);
