/* Moves the processes, stacks and findings of one profile into another, which numbers its strings,
 * locations and types differently. */
#pragma once

#include "output/profile.h"

/* What the target has already, so that equal mappings and locations are added once. All zeros but
 * for `profile` is a target with none. */
struct transfer_target {
    struct profile *profile;
    struct intern mappings, locations;
};

/* `types` gives the source's index for each of the target's types. The source is then only fit to
 * be destroyed. Its comparison is left behind, with the verdicts on other types. */
void transfer_profile(struct transfer_target *target, struct profile *source, const size_t *types);

void transfer_target_release(struct transfer_target *target);
