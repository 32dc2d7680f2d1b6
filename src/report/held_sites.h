/* Joins a heap's findings with the call sites of its sampled blocks: what holds each site's blocks,
 * and which blocks from before the attach look like its own. */
#pragma once

#include "output/profile.h"

/* Fills in the profile's `held_sites`. Its stacks must have their call sites. */
void held_sites_find(struct profile *profile);

/* Puts the largest first. */
void held_sites_sort(struct profile *profile);
