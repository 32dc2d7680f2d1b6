/* A heap at one moment. It never changes, and has no names yet. */
#pragma once

#include <math.h>

#include "base/vec.h"
#include "heap/event.h"
#include "heap/measure.h"

/* An unbiased estimate, not yet rounded, and the estimate of its variance: 0 if it is exact. */
struct estimate {
    double value, variance;
};

/* The calls from one stack whose sizes round up to the same power of two. */
struct snapshot_row {
    const struct frame *frames;
    size_t depth;
    bool truncated;
    uint64_t size_class;
    uint64_t samples;
    uint32_t process, number; /* set by snapshot_append(): whose it is, and its index there */
    struct estimate measures[MEASURE_COUNT];
};

struct snapshot {
    VEC(struct snapshot_row) rows; /* a row has the same index in every later snapshot */
    uint64_t samples, live_samples;
    bool has_too_many;   /* stacks */
    uint64_t thinned_to; /* the highest rate to which live samples were thinned, or 0 */
    struct estimate live_objects, live_space; /* of every age */
};

void snapshot_destroy(struct snapshot *snapshot);

/* Adds the snapshot of one process to that of several. */
void snapshot_append(struct snapshot *all, const struct snapshot *one, uint32_t process);

/* Whether some of it is under [lost]. */
bool snapshot_has_losses(const struct snapshot *snapshot);

struct estimate snapshot_total(const struct snapshot *snapshot, enum measure measure);

/* Draws are independent, so variances add. */
static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->value += part.value;
    sum->variance += part.variance;
}

/* Two standard errors: the truth is this near in about 95% of runs. */
static inline double estimate_margin(struct estimate estimate)
{
    return 2 * sqrt(fmax(estimate.variance, 0));
}
