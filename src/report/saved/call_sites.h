/* Finds the call sites of a saved profile again, after it got new names or other wrappers. */
#pragma once

#include "output/site_names.h"
#include "report/wrappers.h"

/* With no patterns in `given`, which may be NULL, it uses the profile's own. The holders of sites
 * and the names of trends follow the new sites. `before` has the sites as they were saved, and is
 * needed only if the profile has trends. */
void call_sites_find_again(const struct wrappers *given, const struct site_names *before,
                           struct profile *profile);
