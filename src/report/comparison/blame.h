/* Finds the call that a site's change is due to. A site is a whole function, which may allocate on
 * several lines and for several callers. */
#pragma once

#include "report/comparison/matching.h"

/* Gives that call's text, with its present line. `types` is by side. The caller frees it. */
char *blame_describe(const struct matching *matching, const size_t *types, uint32_t site,
                     bool has_grown);
