/* Reports the blocks that no root reaches: as paths, and as groups of leaked containers. */
#pragma once

#include "inspect/findings/paths.h"
#include "inspect/findings/sample_join.h"

/* `states` are as for forest_grow(), and are used up. So are the forest's parents. */
void unreached_report(const struct graph *graph, struct forest *forest, uint8_t *states,
                      struct path_builder *paths, struct sample_join *samples);
