/* The figures that are kept for each stack: Go's four in Go's order, and the peak. */
#pragma once

#include "base/failure.h"

enum measure {
    ALLOC_OBJECTS,
    ALLOC_SPACE,
    INUSE_OBJECTS,
    INUSE_SPACE,
    PEAK_SPACE, /* what was live when the process had the most */
    MEASURE_COUNT,
};

extern const char *const MEASURE_NAMES[MEASURE_COUNT];

MUST_CHECK int measure_parse(const char *name, enum measure *measure, struct failure *why);

static inline bool measure_is_count(enum measure measure)
{
    return measure == ALLOC_OBJECTS || measure == INUSE_OBJECTS;
}

static inline bool measure_needs_frees(enum measure measure)
{
    return measure >= INUSE_OBJECTS;
}
