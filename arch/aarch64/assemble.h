/* Encodes the instructions of the thunks and the stub. Registers go by their numbers, and are 64
 * bits wide unless a name says otherwise. */
#pragma once

#include "encoding.h"

#define SYSCALL_NUMBER 8 /* the register that has it */

enum condition {
    NOT_EQUAL = 1,
    HIGHER_OR_SAME = 2,
    LOWER = 3,
    LESS_OR_EQUAL = 13,
    ALWAYS = 14
};

/* These append to a buffer that is known to be large enough. */
static inline void put_bytes(uint8_t **at, const void *bytes, size_t size)
{
    memcpy(*at, bytes, size);
    *at += size;
}

static inline void put(uint8_t **at, uint32_t instruction)
{
    put_bytes(at, &instruction, sizeof instruction);
}

static inline uint32_t move(unsigned to, unsigned from)
{
    return 0xaa0003e0 | from << 16 | to;
}

/* The number must fit in 16 bits. */
static inline uint32_t move_number(unsigned to, long number)
{
    return 0xd2800000 | (uint32_t)number << 5 | to;
}

/* The field of an instruction at `at` that refers to an aligned `target`, within 1 MiB. */
static inline uint32_t relative_19(const uint8_t *at, const void *target)
{
    return (uint32_t)((((const uint8_t *)target - at) / 4) & 0x7ffff) << 5;
}

/* ldr to, literal */
static inline void put_load(uint8_t **at, unsigned to, const void *literal)
{
    put(at, 0x58000000 | relative_19(*at, literal) | to);
}

/* adr to, target */
static inline void put_address(uint8_t **at, unsigned to, const void *target)
{
    put(at, 0x10000000 | relative_19(*at, target) | to);
}

static inline void put_branch(uint8_t **at, enum condition condition, const void *target)
{
    put(at, 0x54000000 | relative_19(*at, target) | condition);
}
