/* A profile's comparison with its baseline as text. describe_verdict() words the verdicts of
 * --fail-growth, which are among the profile's others. */
#pragma once

#include "base/buffer.h"
#include "output/profile.h"

/* NULL if the profile has no baseline, or one that lacks the type. */
const struct type_change *profile_change(const struct profile *profile, size_t type);

/* The changes by node of the comparison's tree. NULL unless the type is known, and the tree has the
 * profile's samples. */
const struct node_change *profile_node_changes(const struct profile *profile, size_t type);

/* The caller frees the texts below. */

/* "+1 MiB (+10%, +/- 80 KiB), from 10 MiB to 11 MiB". profile_change() must know the type. */
char *describe_total_change(const struct profile *profile, size_t type);

/* A sentence with that change, or one that says that the baseline lacks the type. */
char *describe_change_heading(const struct profile *profile, size_t type);

/* "parse (parser.c:41), from 1 MiB to 2 MiB", and the program if there are several. It is to stand
 * beside describe_change() of the site's change. */
char *describe_site_change(const struct profile *profile, size_t type,
                           const struct site_change *site);

/* How many of the first `most` sites are proven to have changed. */
size_t describe_count_proven(const site_changes *sites, size_t most);

/* How many of the type's `grown` sites a verdict of --fail-growth is to name, up to `most`: those
 * that are proven to have grown, or else the likeliest. */
size_t describe_count_blamed(const struct profile *profile, const struct profile_verdict *verdict,
                             size_t most);

/* Appends a line for each of those sites. */
void describe_blamed_sites(struct buffer *out, const struct profile *profile,
                           const struct profile_verdict *verdict, size_t most);

/* Appends a line if no site is proven to have changed, and one for each of the comparison's
 * warnings. */
void describe_change_remarks(struct buffer *out, const struct profile *profile, size_t type);

/* Appends the change of the default type, its first `most` sites that are proven to have grown and
 * to have shrunk, and the comparison's warnings. Appends nothing if there is no baseline. */
void describe_comparison(struct buffer *out, const struct profile *profile, size_t most);
