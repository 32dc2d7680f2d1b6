/* Decides which calls of mmap get a stack. All do, until they come in a flood. Calls are counted by
 * stratum, so that a flood from one place leaves the calls from other places their stacks. */
#pragma once

#include <stdatomic.h>

#include "base/hash.h"

#define STRATA 256

/* So many calls get a stack in each period: of one stratum, and of all. After that, half as many do
 * each time that the count doubles. */
#define STRATUM_STACKS 64
#define STRATA_STACKS 2048

/* The tracer zeroes the counts to begin a period. They need not be exact. */
struct strata {
    _Atomic bool takes_all;
    _Atomic uint32_t total;
    _Atomic uint32_t counts[STRATA];
};

/* Calls with the same caller and stack pointer often have the same stack. */
static inline uint32_t strata_of(uint64_t pc, uint64_t sp, uint64_t size)
{
    return (uint32_t)hash_mix(hash_mix(pc) + (sp << 6) + (uint64_t)__builtin_clzll(size | 1));
}

static inline uint32_t strata_count(_Atomic uint32_t *count)
{
    uint32_t before = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, before + 1, memory_order_relaxed);
    return before;
}

/* Counts a call. Returns 0 if it gets no stack, and else the inverse of the chance that it had.
 * `random` is 64 uniformly random bits. */
static inline uint32_t strata_draw(struct strata *strata, uint32_t stratum, uint64_t random)
{
    uint32_t excess = strata_count(&strata->counts[stratum % STRATA]) / STRATUM_STACKS;
    if (strata->takes_all)
        return 1;
    /* Only calls that their stratum lets through count in the total. */
    uint32_t weight = excess ? UINT32_C(2) << (31 - __builtin_clz(excess)) : 1;
    if ((uint32_t)random & (weight - 1))
        return 0;
    excess = strata_count(&strata->total) / STRATA_STACKS;
    uint32_t further = excess ? UINT32_C(2) << (31 - __builtin_clz(excess)) : 1;
    return (random >> 32) & (further - 1) ? 0 : weight * further;
}

static inline void strata_begin_period(struct strata *strata)
{
    strata->total = 0;
    for (size_t i = 0; i < STRATA; i++)
        atomic_store_explicit(&strata->counts[i], 0, memory_order_relaxed);
}
