/* A stack and its values, in a profile. */
#pragma once

#include "base/common.h"

#define PROFILE_MAX_TYPES 5

/* An index into the profile's strings. 0 is "". */
typedef uint32_t string_id;

/* One function of a stack: an index of its locations, and one of that location's lines. */
struct profile_place {
    uint32_t frame, line;
};

struct profile_sample {
    uint32_t *locations; /* the leaf first */
    size_t depth;
    struct profile_place site; /* the first that is not an allocator's wrapper */
    int64_t values[PROFILE_MAX_TYPES];
    int64_t block_size; /* the "bytes" label, or 0 for none */
    uint32_t process;   /* an index */
};
