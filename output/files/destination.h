/* Where a profile goes: one "[FORMAT:]FILE" of the command line. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"
#include "output/files/pattern.h"
#include "output/profile.h"

struct destination;

/* Checks the syntax only: a failure is wrong usage. */
MUST_CHECK int destination_parse(const char *text, struct destination **destination,
                                 struct failure *why);

/* Checks that the profile of this process could be written, and leaves nothing behind. */
MUST_CHECK int destination_check(struct destination *destination, pid_t pid, const char *name,
                                 struct failure *why);

/* Whether the profile of this process would be written over that regular file. */
bool destination_replaces(const struct destination *destination, pid_t pid, const char *name,
                          const char *file);

/* Only the last profile of a run goes to a pipe or a device. If that one cannot be written, it is
 * saved elsewhere and the failure says where. Either way `saved` is the regular file that now holds
 * it, which the caller frees, or NULL. */
MUST_CHECK int destination_write(const struct destination *destination,
                                 const struct profile *profile, const struct pattern_values *values,
                                 bool is_last, char **saved, struct failure *why);

bool destination_is_pprof(const struct destination *destination);

/* Whether it is a pipe or a device. */
bool destination_is_stream(const struct destination *destination);

/* Whether it is "-", or another name for the same file. */
bool destination_is_stdout(const struct destination *destination);

void destination_destroy(struct destination *destination);
