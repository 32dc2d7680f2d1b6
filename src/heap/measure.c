#include "heap/measure.h"

#include <errno.h>
#include <strings.h>

const char *const MEASURE_NAMES[MEASURE_COUNT] = {"alloc_objects", "alloc_space", "inuse_objects",
                                                  "inuse_space", "peak_space"};

int measure_parse(const char *name, enum measure *measure, struct failure *why)
{
    for (*measure = 0; *measure < MEASURE_COUNT; ++*measure) {
        if (strcasecmp(name, MEASURE_NAMES[*measure]) == 0)
            return 0;
    }
    return remedy(
        why, fail(why, EINVAL, "'%.200s' is not a sample type", name),
        "The types are inuse_space, inuse_objects, alloc_space, alloc_objects and peak_space.");
}
