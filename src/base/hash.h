/* Hashes and random numbers. Neither resists an adversary. */
#pragma once

#include <string.h>

#include "base/common.h"

#define SPLITMIX_INCREMENT UINT64_C(0x9e3779b97f4a7c15)

/* The finalizer of SplitMix64. */
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

/* SplitMix64: any state is a good seed. */
static inline uint64_t random_next(uint64_t *state)
{
    return hash_mix(*state += SPLITMIX_INCREMENT);
}

/* Each word is mixed with its position, not with the words before it, so the CPU can overlap the
 * mixes. Every sample's stack is hashed. */
static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0, position = size, word, tail = 0;
    size_t at = 0;
    for (; size - at >= sizeof word; at += sizeof word, position += SPLITMIX_INCREMENT) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash += hash_mix(position + word);
    }
    if (at == size)
        return hash;
    memcpy(&tail, (const char *)bytes + at, size - at);
    return hash + hash_mix(position + tail);
}
