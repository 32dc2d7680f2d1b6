/* Which instructions a patch at a function's entry displaces, and whether they can be moved. */
#pragma once

#include "arch/instruction.h"

struct displaced {
    struct instruction instructions[DETOUR_MAX_POINTS]; /* without the padding */
    size_t count;
    size_t size; /* with the padding */
    bool falls_through;
};

/* Finds the instructions and padding that cover a function's first `length` bytes. Fails with
 * -ENOTSUP if they cannot be relocated. */
MUST_CHECK int displaced_find(struct code function, size_t length, struct displaced *displaced,
                              struct failure *why);
