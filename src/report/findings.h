/* What a run can and cannot say, in sentences for the summary and the profile's comments. The
 * caller frees each. NULL is nothing to say. */
#pragma once

#include "heap/snapshot.h"
#include "report/run.h"

/* Whether every call was recorded, so that the allocated figures have no sampling error. */
bool findings_saw_every_call(const struct run *run);

/* Two standard errors, or 0 for a figure with no sampling error. The samples cannot show what got
 * none, so one more at the coarsest rate is allowed for. */
double findings_margin(const struct rates *rates, const struct snapshot *snapshot,
                       enum measure measure, struct estimate estimate);

char *findings_rates(const struct run *run);

/* How small a leak could have been missed, and how long a run would see one. */
char *findings_blind_spot(const struct run *run);

/* The change in live bytes, beside the kernel's figures. */
char *findings_memory(const struct run *run);

/* If most of the growth is not live allocations: that, and the likely causes. */
char *findings_other_growth(const struct run *run);
