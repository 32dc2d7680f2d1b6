/* Sentences about what was lost or could not be seen. All zeros is an empty list. */
#pragma once

#include "base/vec.h"

struct warnings {
    char **items;
    size_t count, capacity;
};

/* Adds a warning, unless it is a duplicate. Only the first few dozen are kept. */
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
void warnings_add_all(struct warnings *warnings, const struct warnings *more);
void warnings_release(struct warnings *warnings);
