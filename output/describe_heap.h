/* What an inspection of a process's blocks found, as text. Each function that takes a buffer
 * appends whole lines, or nothing if there is nothing to say. */
#pragma once

#include "base/buffer.h"
#include "output/profile.h"

/* The largest holders with their kinds of block, and the blocks that nothing holds. */
void describe_holders(struct buffer *out, const struct heap_findings *findings, size_t most);

/* How to get a name for any of those holders that has none. */
void describe_nameless_holders(struct buffer *out, const struct heap_findings *findings,
                               size_t most);

/* The blocks by kind and by size. */
void describe_census(struct buffer *out, const struct heap_findings *findings);

/* The leaked containers by their heads, the doubtful ones apart. In an inspection, what is
 * suppressed is left out. */
void describe_leak_groups(struct buffer *out, const struct profile *profile,
                          const struct heap_findings *findings, size_t most);

/* Sentences on how much the process leaked, and how sure that is. The caller frees them. */
char *describe_leaks(const struct profile *profile, const struct profile_process *process);

/* The sites that older blocks were credited to. */
void describe_inferred_sites(struct buffer *out, const struct profile *profile, size_t most);
