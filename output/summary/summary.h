/* The summary of a run that sampled calls. */
#pragma once

#include "output/profile.h"
#include "output/summary/lines.h"

/* The passages of the summary that the HTML page also shows as findings. Each takes passes over the
 * samples, and is empty if there is nothing to say. */
struct summary_passages {
    summary_lines causes;  /* a sentence on why the RSS grew, and a table */
    summary_lines caveats; /* what the samples or their stacks may lack, with the remedies */
    struct buffer leaks;
};

struct summary_passages summary_passages_find(const struct profile *profile);
void summary_passages_release(struct summary_passages *passages);

/* The totals, the top call sites, the accounts, the leaks, the warnings, the processes and the
 * verdicts: all but summary_add_culprits(). */
void summary_add_all(summary_lines *out, const struct profile *profile);

/* As summary_add_all(), for a caller that has found the passages. */
void summary_add_around(summary_lines *out, const struct profile *profile,
                        const struct summary_passages *passages);

void summary_add_warnings(summary_lines *out, const struct profile *profile);

/* Which blocks count as in use, to follow their figure: such as ", still live". The caller frees
 * it. */
char *summary_describe_live(const struct profile *profile);

/* False for an inspection, a thread dump, and a file that kept nothing of its run. */
bool summary_applies(const struct profile *profile);
