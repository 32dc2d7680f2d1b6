/* A profile's frames and figures as text, so that every report words them alike. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "output/profile.h"

/* "function", or "file+offset" for an address with no name. The caller frees it. */
char *describe_function(const struct profile *profile, const struct profile_stack *stack,
                        struct profile_call call);

/* "function (file:line)", or as much of that as is known. The caller frees it. */
char *describe_call(const struct profile *profile, const struct profile_stack *stack,
                    struct profile_call call);

/* Appends an indented line for each call from the stack's site outward, up to `limit` of them.
 * Unless that is SIZE_MAX, a recursion on one line is folded. */
void describe_stack(struct buffer *out, const struct profile *profile,
                    const struct profile_stack *stack, size_t limit);

/* The process's command line, without the directory of its program. */
const char *describe_arguments(const struct process_info *process);

/* What stands between a call and its caller in the text of a site. */
#define CALLED_BY " < "

/* "1.5 MiB", or "12" for a count. */
struct units_text describe_value(const struct sample_type *type, double value);

/* The same with its sign: "+1.5 MiB", "-12" or "0 B". */
struct units_text describe_change(const struct sample_type *type, double change);

/* "12,000" or "2.8M"; and the same followed by "block" or "blocks". */
struct units_text describe_count(uint64_t count);
struct units_text describe_blocks(uint64_t count);

struct bounds_text {
    char text[96];
};

/* "exact", "likely", "lossy", "incomplete", "+/- 2 KiB", or "1 MiB to 3 MiB" if the bounds are
 * lopsided. */
struct bounds_text describe_bounds(const struct sample_type *type, struct amount amount);

/* The same for the peak of all processes together. */
struct bounds_text describe_peak_bounds(const struct profile *profile);

/* "kept", "undecided" or "exceeded". */
const char *describe_verdict_name(enum verdict verdict);

/* Whether a suppression matched any of the type. */
bool describe_has_suppressed(const struct profile *profile, size_t type);

/* Appends a line for each suppression, with what it matched. */
void describe_suppressions(struct buffer *out, const struct profile *profile);

/* Appends a text as a line, and frees it. Does nothing with NULL. */
void describe_put_line(struct buffer *out, char *text);

/* The caller frees the texts below. */

/* A type's total and its bounds. For the peak of several processes, that is what they held at one
 * time, followed by the sum of their own peaks, which is what the stacks add up to. */
char *describe_total(const struct profile *profile, size_t type);

/* The pid and the name. `index` may be ALL_PROCESSES. */
char *describe_process(const struct profile *profile, int index);

/* The same, but of a merged group it names the process whose figure of that type is judged. */
char *describe_judged_process(const struct profile *profile, int index, size_t type);

/* A sentence on how many processes were merged; NULL if none was. */
char *describe_merging(const struct profile *profile);

/* The pid and describe_arguments(), by which a test can be recognised: "12 (unit_test parser)". */
char *describe_command(const struct process_info *process);

char *describe_verdict(const struct profile *profile, const struct profile_verdict *verdict);
