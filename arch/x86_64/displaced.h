/* Which instructions a patch at a function's entry displaces, and whether they can be moved. */
#pragma once

#include "decoder.h"

struct displaced {
    struct instruction instructions[DETOUR_MAX_POINTS]; /* without the padding */
    size_t count;
    size_t size; /* with the padding */
    bool falls_through;
};

/* Fails with -ENOTSUP. */
MUST_CHECK int displaced_find(struct code function, size_t length, struct displaced *displaced,
                              struct failure *why);
