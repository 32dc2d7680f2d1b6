/* The sampling rule: a call is chosen with probability min(1, max(size, 1) / rate). */
#pragma once

#include "base/common.h"

/* The value of a rate that is adjusted automatically to the load. */
#define RATE_AUTO 0

static inline double sampling_probability(uint64_t size, uint64_t rate)
{
    size = max_u64(size, 1);
    return size >= rate ? 1 : (double)size / (double)rate;
}

/* Whether to sample a call. `random` is 64 uniformly random bits. */
static inline bool sampling_chooses(uint64_t size, uint64_t rate, uint64_t random)
{
    return (uint64_t)(((unsigned __int128)random * rate) >> 64) < max_u64(size, 1);
}
