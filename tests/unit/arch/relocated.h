/* A function whose displaced bytes and detour are listed together with those of others. */
#pragma once

#include "arch/code.h"
#include "tests/unit/arch/objdump.h"

struct relocated {
    const char *name;
    struct detour detour;
    size_t original_at, detour_at; /* in the batch's bytes */
};

#define EXPECT(one, condition)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s: not %s", (one)->name, #condition);                                       \
    } while (0)
