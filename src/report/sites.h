/* A profile's samples, summed by the source line that called the allocator. */
#pragma once

#include "heap/snapshot.h"
#include "output/profile.h"

struct site {
    char *text; /* "function (file:line)", or as much of it as is known */
    double values[MEASURE_COUNT];
};

struct sites {
    struct site *items;
    size_t count, capacity;
};

/* The most bytes in use first, then the most bytes allocated. */
struct sites sites_collect(const struct profile *profile);
void sites_release(struct sites *sites);
