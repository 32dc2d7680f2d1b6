/* Sentences about what was lost or could not be seen. All zeros is an empty list. */
#pragma once

#include "base/vec.h"

struct notes {
    char **items;
    size_t count, capacity;
};

/* Each is kept once, and only the first few dozen. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void notes_release(struct notes *notes);
