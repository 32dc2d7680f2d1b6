/* The text by which reports know a sample's site. It is the call site, followed by as many callers
 * as it takes to reach a line that one can act on:
 *
 *     postgres+0x5c1d2e < ... < palloc < makeStringInfo (stringinfo.c:45)
 *
 * What counts as the program's own allocator is judged from all the samples of the profile, so a
 * sample has the same text in every list. */
#pragma once

#include "output/profile.h"

/* They are found at their first use and kept with the profile, so its samples, their names and
 * their call sites must be final by then. */
const struct site_names *site_names_of(const struct profile *profile);

const char *site_name_of(const struct profile *profile, size_t sample);

/* Takes them out of a profile that is about to change. The caller releases them. */
struct site_names site_names_take(struct profile *profile);
