/* Compares a profile with a baseline. */
#pragma once

#include "report/comparison/reference.h"

/* Gives the profile its comparison, in place of any that it had; or does nothing if `baseline` is
 * NULL. The profile's totals, call sites and suppressions must be complete. budgets_judge() then
 * adds the verdicts on growth. */
void compare_with_baseline(const struct reference *baseline, struct profile *profile);

/* Drops the profile's comparison, if it has one. Its verdicts on growth stay, without sites. */
void compare_forget(struct profile *profile);
