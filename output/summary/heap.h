/* The part of the summary that comes from reading the heaps: the accounts, the holders and the
 * leaks. It also lists the suppressions. */
#pragma once

#include "output/profile.h"
#include "output/summary/lines.h"

/* `leaks` is from summary_put_leaks(), or empty. */
void summary_add_heap(summary_lines *out, const struct profile *profile,
                      const struct buffer *leaks);

/* What follows the table of a process's account: its holders, and the remedy. */
void summary_put_account_remarks(struct buffer *out, const struct profile *profile,
                                 const struct profile_process *process);

/* The paragraph on leaks. The run must have checked for them. */
void summary_put_leaks(struct buffer *out, const struct profile *profile);
