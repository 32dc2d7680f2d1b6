/* The sampling rule. A call is chosen with probability max(size, 1) / rate. An automatic rate comes
 * with a call rate, and the probability is then at least 1 / call rate. */
#pragma once

#include "base/common.h"

/* The value of a rate that is adjusted automatically to the load. */
#define RATE_AUTO 0

/* max(size, 1) divided by the probability: the bytes that one sample stands for. A `call_rate` of 0
 * is none. */
static inline uint64_t sampling_weight(uint64_t size, uint64_t rate, uint64_t call_rate)
{
    size = max_u64(size, 1);
    uint64_t by_calls;
    if (!call_rate || __builtin_mul_overflow(size, call_rate, &by_calls))
        by_calls = UINT64_MAX;
    return min_u64(max_u64(size, rate), by_calls);
}

/* Whether the rate in bytes chooses a call. `random` is 64 uniformly random bits. */
static inline bool sampling_chooses(uint64_t size, uint64_t rate, uint64_t random)
{
    return (uint64_t)(((unsigned __int128)random * rate) >> 64) < max_u64(size, 1);
}
