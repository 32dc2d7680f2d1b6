/* The change in those mappings that have no stack, by their names: the ones from before the run,
 * and the ones that no hooked function made. */
#pragma once

#include "growth/regions.h"
#include "heap/residency.h"

/* Lists those that grew, and adds the change of all to the causes, which must have the new mappings
 * already. The start must be known. */
void named_mappings_compare(const struct evidence *evidence, const struct regions *regions,
                            resident_mapping_list *list, struct growth_causes *causes);
