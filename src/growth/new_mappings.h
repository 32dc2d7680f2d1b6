/* Sums the resident bytes of the mappings from during the run, by the stacks that made them. */
#pragma once

#include "growth/regions.h"
#include "heap/residency.h"

void new_mappings_list(const struct evidence *evidence, const struct regions *regions,
                       resident_mapping_list *list);
