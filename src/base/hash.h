/* Hashes and random numbers. Neither resists an adversary. */
#pragma once

#include <string.h>

#include "base/common.h"

/* The finalizer of SplitMix64. */
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, min_u64(sizeof word, size - at));
        hash = hash_mix(hash + word);
    }
    return hash;
}

/* SplitMix64: any state is a good seed. */
static inline uint64_t random_next(uint64_t *state)
{
    return hash_mix(*state += 0x9e3779b97f4a7c15);
}
