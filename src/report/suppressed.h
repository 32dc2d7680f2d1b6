/* Applies suppressions to a profile: marks the samples that they match, lists what each matched,
 * and works out what is left for the budgets. The totals stay whole. */
#pragma once

#include "output/profile.h"
#include "report/suppressions.h"

/* The profile's totals must be complete. `suppressions` may be NULL. */
void suppressed_mark(const struct suppressions *suppressions, struct profile *profile);

/* The same for a saved profile, in place of its own suppressions. */
void suppressed_mark_again(const struct suppressions *suppressions, struct profile *profile);
