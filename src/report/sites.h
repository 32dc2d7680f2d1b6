/* A profile's samples, summed by their call sites. */
#pragma once

#include "heap/snapshot.h"
#include "output/profile.h"

struct site {
    char *text; /* "function (file:line)", or as much of it as is known */
    struct estimate
        measures[MEASURE_COUNT]; /* of the rounded values, so as to agree with the file */
};

struct sites {
    struct site *items;
    size_t count, capacity;
};

/* The highest in the measure `first` come first. `profile` was made from `snapshot`. `process` is
 * an index, or -1 for all. */
struct sites sites_collect(const struct profile *profile, const struct snapshot *snapshot,
                           enum measure first, int process);
void sites_release(struct sites *sites);
