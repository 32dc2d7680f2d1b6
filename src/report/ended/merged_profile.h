/* Puts the merged figures of ended processes into a profile. Each function takes NULL for none. */
#pragma once

#include "report/ended/merged.h"
#include "report/resident.h"

/* What the totals of all processes are bounded by. */
struct pooled_sums {
    struct estimate blocks[SAMPLE_TYPE_COUNT]; /* by the profile's type */
    struct resident_extra resident;
};

/* The total of several processes, whose own totals add up to `summed`. All their samples together,
 * `blocks`, give narrower bounds than the sum of theirs. */
struct amount pooled_total(const struct sampling_info *sampling, enum sample_type_id id,
                           struct estimate blocks, struct resident_extra resident,
                           struct amount summed);

/* Adds each group to the profile's processes, with its samples, and adds to `sums`. With `before`,
 * from merged_rows_before(), the samples have the change since then. */
void merged_profile_add_groups(struct profile *profile, const struct merged *merged,
                               const struct merged *before, struct pooled_sums *sums);

void merged_profile_add_warnings(struct profile *profile, const struct merged *merged);

/* Adds a sample of one frame for each of the addresses that the merged stacks have. */
void merged_profile_name_addresses(struct profile *profile, const struct merged *merged,
                                   const uint64_t *addresses, size_t count);
