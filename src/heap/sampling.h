/* The sampling rule: a call is chosen with probability min(1, max(size, 1) / rate). */
#pragma once

#include "base/common.h"

/* In place of a rate: it follows the load. */
#define RATE_AUTO 0

/* The rates that were in force at some time. All zeros is none. */
struct rates {
    uint64_t lowest, highest;
    uint64_t time_at[64]; /* for how long, by the power of two that the rate rounds down to */
};

static inline void rates_add(struct rates *rates, uint64_t rate, uint64_t time)
{
    rate = max_u64(rate, 1);
    rates->lowest = rates->lowest ? min_u64(rates->lowest, rate) : rate;
    rates->highest = max_u64(rates->highest, rate);
    rates->time_at[63 - __builtin_clzll(rate)] += time;
}

static inline void rates_merge(struct rates *all, const struct rates *one)
{
    if (!one->highest)
        return;
    rates_add(all, one->lowest, 0);
    rates_add(all, one->highest, 0);
    for (size_t power = 0; power < COUNT_OF(all->time_at); power++)
        all->time_at[power] += one->time_at[power];
}

/* The rate was no higher than this for half of the time. */
static inline uint64_t rates_median(const struct rates *rates)
{
    uint64_t all = 0, below = 0;
    for (size_t power = 0; power < COUNT_OF(rates->time_at); power++)
        all += rates->time_at[power];
    size_t power = 0;
    while (2 * (below += rates->time_at[power]) < all)
        power++;
    return max_u64(UINT64_C(1) << power, rates->lowest);
}

static inline double sampling_probability(uint64_t size, uint64_t rate)
{
    size = max_u64(size, 1);
    return size >= rate ? 1 : (double)size / (double)rate;
}

/* Decides with 64 uniformly random bits. */
static inline bool sampling_chooses(uint64_t size, uint64_t rate, uint64_t random)
{
    return (uint64_t)(((unsigned __int128)random * rate) >> 64) < max_u64(size, 1);
}
