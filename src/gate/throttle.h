/* The sampling rates, and the token buckets that raise automatic ones when samples come too fast.
 * The tracer refills the buckets and lowers the rates: see src/probe/rate_control.h.
 *
 * A call is sampled with the probability size / rate or 1 / call rate, whichever is higher. The
 * call rate keeps a flood of small blocks from hiding among large ones. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

#define THROTTLE_TOKENS_PER_DOUBLING 8
#define THROTTLE_MAX_RATE (UINT64_C(1) << 40)
#define THROTTLE_MAX_CALL_RATE (UINT64_C(1) << 31)

struct token_bucket {
    _Atomic int32_t tokens;             /* may go negative: no sample is dropped */
    _Atomic int32_t doubling_threshold; /* a rate doubles when the tokens fall to this */
};

struct throttle {
    /* Every call reads these two, so nothing in their cache line is written often. */
    _Alignas(128) _Atomic uint64_t rate; /* the mean number of bytes between samples */
    _Atomic uint64_t least_chance;       /* UINT64_MAX / the call rate, or 0 if there is none */

    _Atomic bool automatic;
    _Atomic bool may_pass_caps;
    _Atomic uint64_t rate_cap, call_rate_cap;

    /* The first governs a rate that is below its cap, and the second one that has reached it. */
    _Alignas(128) struct token_bucket below_cap, past_cap;
};

_Static_assert(offsetof(struct throttle, least_chance) == offsetof(struct throttle, rate) + 8,
               "a thunk finds the least chance in the word after the rate");

/* Converts a call rate to its least chance, or back. */
static inline uint64_t throttle_invert(uint64_t value)
{
    return value ? UINT64_MAX / value : 0;
}

/* The mean number of calls between samples is at most this; 0 if there is no such limit. */
static inline uint32_t throttle_call_rate(const struct throttle *throttle)
{
    return (uint32_t)throttle_invert(throttle->least_chance);
}

/* Spends a token. Returns true if it is the one at which a rate must double. */
static inline bool token_bucket_take(struct token_bucket *bucket)
{
    int32_t threshold = bucket->doubling_threshold;
    return --bucket->tokens <= threshold &&
           atomic_compare_exchange_strong(&bucket->doubling_threshold, &threshold,
                                          threshold - THROTTLE_TOKENS_PER_DOUBLING);
}

/* Charges one sample to the rate that gave it the higher probability, and returns what that rate
 * becomes. */
static inline uint64_t throttle_charge(struct throttle *throttle, uint64_t rate, uint64_t cap,
                                       uint64_t most)
{
    if (rate < cap)
        return token_bucket_take(&throttle->below_cap) ? min_u64(2 * rate, cap) : rate;
    return throttle->may_pass_caps && token_bucket_take(&throttle->past_cap)
               ? min_u64(2 * rate, most)
               : rate;
}

/* Accounts for one sample of `size` bytes, which may double an automatic rate. Returns true if that
 * raised the rate from 1. */
static inline bool throttle_spend(struct throttle *throttle, uint64_t size)
{
    if (!throttle->automatic)
        return false;
    uint64_t rate = throttle->rate, chance = throttle->least_chance;
    uint64_t call_rate = throttle_invert(chance);
    if (call_rate && max_u64(size, 1) < rate / call_rate) {
        uint64_t next =
            throttle_charge(throttle, call_rate, throttle->call_rate_cap, THROTTLE_MAX_CALL_RATE);
        if (next != call_rate)
            atomic_compare_exchange_strong(&throttle->least_chance, &chance, throttle_invert(next));
        return false;
    }
    uint64_t next = throttle_charge(throttle, rate, throttle->rate_cap, THROTTLE_MAX_RATE);
    return next != rate && atomic_compare_exchange_strong(&throttle->rate, &rate, next) &&
           rate == 1;
}
