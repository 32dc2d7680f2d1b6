/* Ranks a profile's call sites by their growth, as its trends show it. */
#pragma once

#include "output/sites.h"

/* Puts the sites that grow first, and those that are mere turnover last. */
void sites_sort_by_growth(const struct profile *profile, site_list *sites, size_t type);

/* The index of the site's first sample of blocks, which names it among the trends; or UINT32_MAX.
 */
uint32_t site_trend_key(const struct profile *profile, const struct site *site);

/* The sites of all processes, with growth first if `type` is one of live blocks, and else as
 * sites_collect() has them. Mappings are left out, unless the type is RESIDENT_SPACE. */
site_list sites_rank(const struct profile *profile, size_t type);

/* The trend of a site from sites_rank(), or NULL if the site is too small to have one. */
const struct site_trend *site_trend_of(const struct profile *profile, const struct site *site);

/* Whether most of the site's bytes in use are known to be neither in RAM nor in swap. */
bool site_is_untouched(const struct profile *profile, const struct site *site);

/* The trend of the site whose blocks added the most resident bytes; NULL if none added any, or if
 * there is no telling which did. */
const struct site_trend *sites_most_growth(const struct profile *profile);
