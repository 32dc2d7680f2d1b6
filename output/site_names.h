/* The text by which reports know a sample's site. It is the call site, followed by as many callers
 * as it takes to reach a line that one can act on:
 *
 *     postgres+0x5c1d2e < ... < palloc < makeStringInfo (stringinfo.c:45)
 *
 * What counts as the program's own allocator is judged from all the samples of the profile, so a
 * sample has the same text in every list. */
#pragma once

#include "output/profile.h"

struct site_names {
    struct intern texts;
    uint32_t *by_sample; /* numbers of texts */
};

/* The samples' call sites must be set. */
struct site_names site_names_find(const struct profile *profile);
void site_names_release(struct site_names *names);

static inline const char *site_name_of(const struct site_names *names, size_t sample)
{
    return names->texts.entries.items[names->by_sample[sample]].bytes;
}
