/* The part of the summary that a failed CI job is read for: processes, crashes and budgets. */
#pragma once

#include "output/profile.h"
#include "report/run.h"

/* `profile` was made from the run. Returns how many figures are over their budgets. */
int triage_print(const struct profile *profile, const struct run *run);
