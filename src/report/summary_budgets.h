/* The part of the summary that gives the verdicts on the budgets, and the sites that broke them. */
#pragma once

#include "output/profile.h"

/* The change since the baseline, if there is one, comes first. */
void summary_print_budgets(const struct profile *profile);
