/* The page's findings on where the memory is. Each is NULL if the profile has nothing to say. */
#pragma once

#include "output/formats/html/finding.h"
#include "output/summary/lines.h"

/* The paragraph is the summary's. */
json_t *leak_finding(const struct profile *profile, const struct buffer *paragraph);

/* Why the RSS grew. */
json_t *growth_finding(const summary_lines *causes);

/* Of the largest process. It is a warning if it comes with a remedy. */
json_t *account_finding(const struct profile *profile);

/* The largest of several processes, by their peaks if those are known, or else by `type`. */
json_t *process_finding(const struct profile *profile, size_t type);

/* The first call sites of the type: for live blocks, those that grow, and then the largest. The
 * type may be NO_TYPE. */
json_t *site_finding(const struct profile *profile, size_t type);
