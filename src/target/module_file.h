/* Opens the exact file behind a mapping, even if it was deleted or replaced, or is in a
 * container. */
#pragma once

#include "target/process_view.h"

/* Returns a descriptor of a regular file, or -1. */
int module_open_file(const struct process_view *view, const struct mapping *mapping);
