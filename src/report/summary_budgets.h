/* The part of the summary that gives the verdicts on the budgets, and the sites that broke them. */
#pragma once

#include "output/profile.h"

void summary_print_budgets(const struct profile *profile);
