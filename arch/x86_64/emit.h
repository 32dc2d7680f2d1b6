/* Appends machine code to a buffer that is known to be large enough. */
#pragma once

#include <string.h>

#include "base/common.h"

enum cpu_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11
};

static inline void emit_bytes(uint8_t **at, const void *bytes, size_t size)
{
    memcpy(*at, bytes, size);
    *at += size;
}

#define EMIT(at, ...) emit_bytes(at, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static inline void emit_32(uint8_t **at, uint64_t value)
{
    emit_bytes(at, &value, 4);
}

static inline void emit_64(uint8_t **at, uint64_t value)
{
    emit_bytes(at, &value, 8);
}

/* Appends the rel32 displacement to `target`, which must be the last field of its instruction. */
static inline void emit_distance(uint8_t **at, const uint8_t *target)
{
    emit_32(at, (uint64_t)(target - (*at + 4)));
}

/* movabs $value, %to */
static inline void emit_load(uint8_t **at, enum cpu_register to, uint64_t value)
{
    EMIT(at, 0x48 | to >> 3, 0xb8 | (to & 7));
    emit_64(at, value);
}
