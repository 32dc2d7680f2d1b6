/* The totals of a merged profile, with their bounds. */
#pragma once

#include "output/profile.h"

/* The profile must have its processes, its samples and `sampling`; and in `totals`, the plain sums
 * of its parts' totals, by amount_add(). Independent errors partly cancel, so this narrows
 * their bounds. */
void merge_totals_narrow(struct profile *profile);

/* Whether the runs overlapped is unknown: their peak is at least the highest, and at most the sum.
 */
void merge_totals_add_peak(struct amount *peak, struct amount part);
