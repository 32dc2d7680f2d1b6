/* The command `report`: saved profiles, merged, in any format. */
#pragma once

#include "cli/options.h"

/* Returns how many figures are over their budgets, or -errno. */
MUST_CHECK int saved_report_run(const struct options *options, struct failure *why);
