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

/* A thunk passes all but one in so many of the calls whose chance of a sample is lower than that,
 * by their random numbers alone. The gate decides the rest. */
#define THROTTLE_QUIET_SHARE 256
#define THROTTLE_LEAST_QUIET_NUMBER (UINT64_MAX / THROTTLE_QUIET_SHARE + 1)

struct token_bucket {
    _Atomic int32_t tokens;             /* may go negative: no sample is dropped */
    _Atomic int32_t doubling_threshold; /* a rate doubles when the tokens fall to this */
};

struct throttle {
    /* Every call reads the first, so nothing in its cache line is written often. */
    _Alignas(128) _Atomic uint64_t quiet_sizes; /* the sizes below this have such a low chance */
    _Atomic uint64_t rate;                      /* the mean number of bytes between samples */
    _Atomic uint64_t least_chance; /* UINT64_MAX / the call rate, or 0 if there is none */

    _Atomic bool automatic;
    _Atomic bool may_pass_caps;
    _Atomic uint64_t rate_cap, call_rate_cap;

    /* The first governs a rate that is below its cap, and the second one that has reached it. */
    _Alignas(128) struct token_bucket below_cap, past_cap;
};

/* A uniform random number below the rate, which is made 0 with the least chance. A call is sampled
 * if its size is greater. */
static inline uint64_t throttle_draw(const struct throttle *throttle, uint64_t rate,
                                     uint64_t random)
{
    return random < throttle->least_chance ? 0 : (uint64_t)((unsigned __int128)random * rate >> 64);
}

static inline uint64_t throttle_quiet_sizes(const struct throttle *throttle)
{
    return throttle->least_chance > THROTTLE_LEAST_QUIET_NUMBER
               ? 0
               : throttle->rate / THROTTLE_QUIET_SHARE;
}

/* Call this after a change of either rate. Another thread may change them meanwhile. */
static inline void throttle_note_change(struct throttle *throttle)
{
    for (int tries = 0; tries < 16 && throttle->quiet_sizes != throttle_quiet_sizes(throttle);
         tries++)
        throttle->quiet_sizes = throttle_quiet_sizes(throttle);
}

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
        throttle_note_change(throttle);
        return false;
    }
    uint64_t next = throttle_charge(throttle, rate, throttle->rate_cap, THROTTLE_MAX_RATE);
    bool has_risen = next != rate && atomic_compare_exchange_strong(&throttle->rate, &rate, next);
    throttle_note_change(throttle);
    return has_risen && rate == 1;
}
