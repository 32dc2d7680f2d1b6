/* The figures that budgets and baselines are held against: totals without the suppressed stacks. */
#pragma once

#include "output/profile.h"

/* `process` is an index, or ALL_PROCESSES. The peak of all is what they held at one time. Of a
 * merged group, it is the highest among its processes. */
struct amount figures_get(const struct profile *profile, size_t type, int process);

/* The upper bound of a live type's total if blocks of any age counted, as figures_get() would take
 * it for one process. */
double figures_of_any_age(const struct profile *profile, size_t type,
                          const struct profile_process *process);

/* Whether the type is the peak, and suppressed stacks have a part in it. */
bool figures_have_suppressed_peak(const struct profile *profile, size_t type, int process);

/* Whether the bounds of the figure of all processes are those of sampling alone. */
bool figures_err_by_sampling(const struct profile *profile, size_t type);
