/* Finds how the live bytes of the largest call sites changed, and ranks sites by their growth. */
#pragma once

#include "output/profile.h"
#include "output/sites.h"
#include "report/recording.h"

/* Sets the profile's trends. `processes` are the recorded ones, in the order of the profile's. */
void trends_find(struct profile *profile, const struct recorded_process *processes);

/* The sites of all processes, with growth first if `type` is one of live blocks, and else as
 * sites_collect() has them. Mappings are left out, unless the type is RESIDENT_SPACE. */
site_list trends_rank_sites(const struct profile *profile, size_t type);

/* The trend of a site from trends_rank_sites(), or NULL if the site is too small to have one. */
const struct site_trend *trends_of_site(const struct profile *profile, const struct site *site);

/* Whether most of the site's bytes in use are known to be neither in RAM nor in swap. */
bool trends_is_untouched(const struct profile *profile, const struct site *site);

/* The trend of the site whose blocks added the most resident bytes; NULL if none added any, or if
 * there is no telling which did. */
const struct site_trend *trends_most_growth(const struct profile *profile);

/* The live bytes of all trends that only stand in for bytes from before the attach. */
double trends_turnover(const struct profile *profile);
