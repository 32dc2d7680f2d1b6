/* Where a profile goes: one "[FORMAT:]FILE" of the command line. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"

struct destination;

/* Checks the syntax only: a failure is wrong usage. */
MUST_CHECK int destination_parse(const char *text, struct destination **destination,
                                 struct failure *why);

/* Checks that the profile of this process could be written, and leaves nothing behind. */
MUST_CHECK int destination_check(struct destination *destination, pid_t pid, const char *name,
                                 struct failure *why);

bool destination_is_stdout(const struct destination *destination);

void destination_destroy(struct destination *destination);
