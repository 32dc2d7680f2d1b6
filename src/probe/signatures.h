/* The functions that we hook. */
#pragma once

#include "gate/meaning.h"

struct signature {
    const char *name;
    struct meaning meaning; /* with `tail_calls` if that is so in some allocator */
    bool essential;         /* no true profile can be made without it */
};

#define MOST_SIGNATURES 256

extern const struct signature SIGNATURES[];
extern const size_t SIGNATURE_COUNT;
