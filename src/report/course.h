/* Judges whether a series of sampled live bytes ends rising or level. */
#pragma once

#include "output/estimate.h"
#include "output/site_trend.h"

/* The bytes that were live at one time, in two parts whose errors behave differently: those in
 * `kept` are live at every later point too, so their errors cancel in a difference. */
struct course_point {
    uint64_t time; /* nanoseconds since the series began */
    struct estimate kept, freed;
};

static inline double course_bytes(const struct course_point *point)
{
    return point->kept.value + point->freed.value;
}

struct course {
    enum trend_mark mark; /* never TREND_TURNOVER */
    double rate;          /* bytes per second, if it is growing */
};

/* The points are in order of time, and all but the last are evenly spaced. */
struct course course_judge(const struct course_point *points, size_t count);
