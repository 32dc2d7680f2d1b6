/* What a heap's rows had live over time.
 *
 * A block that is still live has the time at which it appeared, so only freed blocks need a record:
 * each is added to its row's figure for every point in time that it lived through. A short-lived
 * block seldom lives through one, and a row with no such block takes no memory. */
#pragma once

#include "base/map.h"
#include "heap/pages.h"
#include "output/estimate.h"

#define SERIES_POINTS 30

/* Points in time, at the multiples of a power of two on the monotonic clock. So the grid of any
 * span of time is part of the grid of each span within it, whichever process that is of. */
struct grid {
    unsigned shift; /* the step is 1 << shift nanoseconds */
    uint64_t first; /* in steps */
    size_t count;   /* at most SERIES_POINTS */
};

/* The finest grid of the times after `start`, up to and including `end`. */
struct grid grid_between(uint64_t start, uint64_t end);

static inline uint64_t grid_time(struct grid grid, size_t point)
{
    return (grid.first + point) << grid.shift;
}

/* How many of the points are at or before that time. */
size_t grid_points_until(struct grid grid, uint64_t time);

/* One row's freed blocks. Its grid is made coarser when it is next written. */
struct row_series {
    uint64_t row; /* its id */
    struct grid grid;
    struct {
        float bytes, variance;
    } points[SERIES_POINTS];
};

/* The bytes at a point of the row's grid, or of a coarser or later one. */
struct estimate row_series_at(const struct row_series *series, uint64_t time);

struct series {
    struct pages rows;       /* struct row_series */
    struct map slot_by_row;  /* from the row's index to its slot, each plus one */
    uint64_t start, present; /* the first and the latest time that it was told; 0 before that */
    bool is_full;            /* no further row may take memory */
    bool has_gaps;           /* some freed blocks are missing for that reason */
};

void series_init(struct series *series);
void series_release(struct series *series);

/* Whatever comes next happened after `now`. */
void series_advance(struct series *series, uint64_t now);

/* A block that `appeared` at an earlier present is freed at this one. */
void series_add_freed(struct series *series, uint32_t row_index, uint64_t row_id, uint64_t appeared,
                      struct estimate space);
