/* Moves the processes, stacks and findings of one profile into another, which numbers its strings,
 * locations and types differently. */
#pragma once

#include "report/location_table.h"

/* `types` gives the source's index for each of the target's types. The source is then only fit to
 * be destroyed. Its comparison is left behind, with the verdicts on other types. */
void transfer_profile(struct location_table *target, struct profile *source, const size_t *types);
