/* The sampling rate (the mean number of bytes between samples), and the token bucket that raises an
 * automatic rate when samples come too fast. The tracer refills the bucket and lowers the rate: see
 * src/probe/rate_control.h. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

#define THROTTLE_TOKENS 512
#define THROTTLE_BURST_TOKENS 256
#define THROTTLE_TOKENS_PER_DOUBLING 8
#define THROTTLE_MAX_RATE (UINT64_C(1) << 40)

struct throttle {
    _Alignas(128) _Atomic uint64_t rate; /* every call reads it, so it has a cache line to itself */
    _Atomic bool automatic;
    _Alignas(128) _Atomic int32_t tokens; /* may go negative: no sample is dropped */
    _Atomic int32_t doubling_threshold;   /* the rate doubles when the tokens fall to this */
};

/* Spends a token on one sample, and doubles an automatic rate if the tokens have fallen to the
 * threshold. Returns true if that raised the rate from 1, at which every call is recorded. */
static inline bool throttle_take(struct throttle *throttle)
{
    if (!throttle->automatic)
        return false;
    int32_t threshold = throttle->doubling_threshold;
    if (--throttle->tokens > threshold ||
        !atomic_compare_exchange_strong(&throttle->doubling_threshold, &threshold,
                                        threshold - THROTTLE_TOKENS_PER_DOUBLING))
        return false;
    uint64_t rate = throttle->rate;
    while (rate < THROTTLE_MAX_RATE &&
           !atomic_compare_exchange_weak(&throttle->rate, &rate, 2 * rate))
        continue;
    return rate == 1;
}
