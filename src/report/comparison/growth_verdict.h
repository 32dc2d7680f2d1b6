/* The arithmetic of a budget of --fail-growth, and what the baseline leaves in doubt. */
#pragma once

#include "output/profile.h"

/* The coarsest rate, in the unit of the total, at which two runs prove that growth of twice the
 * limit exceeds it, and that no growth keeps it. A relaxed one does so less surely. */
uint64_t growth_verdict_rate(double total, double limit, bool is_relaxed);

/* Says how to get a baseline that is fine enough for the limit. The caller frees it. */
char *growth_verdict_remedy(const struct sample_type *type, struct amount before, double limit);

/* Gives the change and the limit, with the verdict still to be set. `size` is the limit, unless the
 * terms are a percentage. profile_change() must know the type. */
struct profile_verdict growth_verdict_measure(const struct profile *profile, size_t type,
                                              struct growth_terms terms, double size,
                                              size_t figures);

/* Sets the doubt of a verdict that is not "exceeded", unless the budget is proven to be kept. */
void growth_verdict_doubt(struct profile *profile, struct profile_verdict *verdict);
