/* Stacks that the user has asked to leave out of the budgets, and to list apart. */
#pragma once

#include "base/failure.h"

struct suppressions;

/* Each adds to `*suppressions`, which it creates if that is NULL. */

/* --suppress: an extended regular expression. */
MUST_CHECK int suppressions_add_regex(struct suppressions **suppressions, const char *regex,
                                      struct failure *why);

/* --suppressions: a file of LeakSanitizer's "leak:PATTERN" lines. */
MUST_CHECK int suppressions_add_file(struct suppressions **suppressions, const char *path,
                                     struct failure *why);

/* `suppressions` may be NULL. */
void suppressions_destroy(struct suppressions *suppressions);

/* They are numbered in the order in which they were added. `suppressions` may be NULL. */
size_t suppressions_count(const struct suppressions *suppressions);

/* As the user wrote it, without "leak:". */
const char *suppressions_pattern(const struct suppressions *suppressions, size_t index);

/* Whether it matches the name of a function, a source file or a module. */
bool suppressions_match(const struct suppressions *suppressions, size_t index, const char *name);
