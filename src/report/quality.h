/* How complete a profile's stacks and names are, and what would improve them. */
#pragma once

#include "heap/snapshot.h"
#include "output/profile.h"

struct quality {
    double complete_stacks, named_frames; /* shares of the samples, and of their frames */
    char *cut_in;             /* the files in which stacks end early, joined by commas; or NULL */
    char *without_debug_info; /* the files that frames are in, most frames first; or NULL */
};

/* `profile` was made from `snapshot`. */
struct quality quality_measure(const struct profile *profile, const struct snapshot *snapshot);
void quality_release(struct quality *quality);
