/* What an A64 instruction does to the general registers and to memory. Where that is not known
 * exactly, it is overstated. Registers are numbered as in struct frame_registers, so 31 is sp. */
#pragma once

#include "base/common.h"

#define NO_REGISTER (-1)

struct effects {
    /* A bit for each register. Signing a pointer or giving it a tag does not count as a write. */
    uint32_t written;

    /* One of those that gets the value of a register plus a number, as with add, mov, and the base
     * of an access that is written back. `to` is NO_REGISTER if there is none. */
    struct copy {
        int to, from;
        int64_t plus;
    } copy;

    struct access {
        int base; /* NO_REGISTER if there is no access through a register */
        bool loads, stores;
        /* The bytes from `base` + `offset`. If they are unknown, `size` is 0. */
        int64_t offset;
        size_t size;
        int registers[2]; /* that are moved whole from or to its first two words, or NO_REGISTER */
    } access;
};

struct effects effects_of(uint32_t word);

static inline bool effects_write(const struct effects *effects, int number)
{
    return effects->written >> number & 1;
}
