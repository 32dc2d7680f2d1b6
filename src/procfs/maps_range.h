/* Reading the mappings of a few addresses, at a cost that does not depend on all the others. */
#pragma once

#include "procfs/memory_handle.h"

/* Fills an empty list with the mappings that overlap the range. Returns false, and leaves it empty,
 * if they cannot be read. Before Linux 6.11 this also has to read past all lower mappings. */
MUST_CHECK bool maps_read_range(const struct memory_handle *handle, pid_t tid, struct range range,
                                struct maps *maps);
