/* The summary on stderr at the end of a run. */
#pragma once

#include "output/profile.h"

/* Prints the totals, the top call sites, the accounts, the leaks, the warnings, the processes and
 * the verdicts. With -q, only the warnings and the budgets that were not kept are shown. */
void summary_print(const struct profile *profile);

void summary_print_warnings(const struct profile *profile);

/* Names a file that was written, and with `with_command` the pprof command that opens it. */
void summary_print_file(const char *path, bool with_command);
