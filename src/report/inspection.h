/* What the user sees at the end of an inspection, a thread dump or a saved profile's report. */
#pragma once

#include "output/profile.h"

/* Prints the text report on stdout if `with_report` is set, and the warnings and the verdicts on
 * stderr unless the report has just shown them in the same place. */
MUST_CHECK int inspection_print(const struct profile *profile, bool with_report,
                                struct failure *why);
