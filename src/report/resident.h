/* The part of resident_space that is mappings: their samples, and their share of the totals. */
#pragma once

#include "report/locations.h"
#include "report/recording.h"

/* Adds samples to the profile's newest process, with their values times `sign`. The profile need
 * not have the type. */
void resident_add_samples(struct profile *profile, struct locations *locations,
                          const struct recorded_process *recorded, int sign);

/* What the total of one process, or of several, has besides their blocks. */
struct resident_extra {
    double mapped_bytes;
    bool is_unread, is_incomplete; /* as is true of any of them */
};

struct resident_extra resident_extra_of(const struct recorded_process *recorded);
void resident_extra_add(struct resident_extra *sum, struct resident_extra part);

/* The total, given that of the blocks. */
struct amount resident_total(struct resident_extra extra, struct amount blocks);
