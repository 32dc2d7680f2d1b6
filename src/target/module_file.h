/* Opens the exact file behind a mapping, even if it was deleted or replaced, or is in a
 * container. */
#pragma once

#include "base/failure.h"
#include "procfs/maps.h"

/* Returns a descriptor of a regular file, or -errno. */
int module_open_file(pid_t tid, const struct maps *maps, const struct mapping *mapping,
                     struct failure *why);
