#include "session/dump_threshold.h"

#include "base/clock.h"

#define FIRST_QUIET SECOND
#define LONGEST_QUIET (600 * SECOND)

/* Half as much again, or halfway to the limit if that is nearer; but at least 1% of the limit. */
static uint64_t step_above(uint64_t used, uint64_t limit)
{
    uint64_t far = used + used / 2, halfway = used / 2 + limit / 2;
    return limit ? max_u64(min_u64(far, halfway), used + limit / 100) : far;
}

struct dump_threshold dump_threshold_create(uint64_t first, uint64_t limit, uint64_t used)
{
    return (struct dump_threshold){first, limit,
                                   .next = limit && used >= first ? step_above(used, limit) : first,
                                   .quiet = FIRST_QUIET};
}

bool dump_threshold_check(struct dump_threshold *threshold, uint64_t used, uint64_t time)
{
    uint64_t above = max_u64(threshold->first, step_above(used, threshold->limit));
    if (used <= threshold->next) {
        if (time >= threshold->quiet_until)
            threshold->next = min_u64(threshold->next, above);
        return false;
    }
    if (used < threshold->highest + threshold->highest / 100)
        threshold->quiet = min_u64(2 * threshold->quiet, LONGEST_QUIET);
    threshold->quiet_until = time + threshold->quiet;
    threshold->highest = max_u64(threshold->highest, used);
    threshold->next = above;
    return true;
}
