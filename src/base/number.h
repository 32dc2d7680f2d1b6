/* Unsigned integers in text. All other code parses integers through these functions. */
#pragma once

#include "base/common.h"

/* Reads the number at `*cursor`, after any spaces and tabs, and moves the cursor past it. `base` is
 * as for strtoull(), and a number that is too large gives UINT64_MAX. Returns false, and changes
 * nothing, if there is no number or `*cursor` is NULL. */
bool number_take(const char **cursor, int base, uint64_t *value);

/* The number that the text starts with, or 0 if there is none or `text` is NULL. */
uint64_t number_at(const char *text, int base);

/* For the user's input: the whole text must be decimal digits, with a value of at most `limit`.
 * Returns -1 otherwise. */
int64_t number_parse(const char *text, int64_t limit);
