/* When memory is high enough for the next early dump. Sizes are in bytes. */
#pragma once

#include "base/common.h"

struct dump_threshold {
    uint64_t first; /* what the user asked for */
    uint64_t limit; /* or 0 */
    uint64_t next;
    uint64_t highest; /* the most that was in use at a dump; 0 before the first */
    uint64_t quiet, quiet_until;
};

/* A process that starts above `first` has no samples to show yet. So if there is a limit, its
 * threshold starts a step above `used`. */
struct dump_threshold dump_threshold_create(uint64_t first, uint64_t limit, uint64_t used);

/* Returns whether to dump now. After a dump the threshold is a step above `used`. When memory falls
 * the threshold follows it, back to `first`, but not during a quiet time after each dump. That time
 * doubles with each dump that is no new high, so memory that swings does not flood the log. */
bool dump_threshold_check(struct dump_threshold *threshold, uint64_t used, uint64_t time);
