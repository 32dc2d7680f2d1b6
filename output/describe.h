/* A profile's frames and figures as text, so that every report words them alike. */
#pragma once

#include "base/units.h"
#include "output/profile.h"

/* "function", or "file+offset" for an address with no name. The caller frees it. */
char *describe_function(const struct profile *profile, const struct profile_stack *stack,
                        struct profile_call call);

/* "function (file:line)", or as much of that as is known. The caller frees it. */
char *describe_call(const struct profile *profile, const struct profile_stack *stack,
                    struct profile_call call);

/* "1.5 MiB", or "12" for a count. */
struct units_text describe_value(const struct sample_type *type, double value);

/* "exact", "lossy" or "+/- 2 KiB". */
struct units_text describe_error(const struct profile *profile, const struct sample_type *type,
                                 struct estimate estimate);

/* The same for the peak. The peak of several processes is never exact, because their samples are
 * read one process at a time. */
struct units_text describe_peak_error(const struct profile *profile);

/* The caller frees these sentences. */
char *describe_crash(const struct process_info *process);
char *describe_verdict(const struct profile *profile, const struct profile_verdict *verdict);
