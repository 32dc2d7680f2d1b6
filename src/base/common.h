/* Small definitions that every component uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For qsort(): negative if `a` is the smaller. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* `a - b`, or 0 if that would be negative. */
static inline uint64_t minus_u64(uint64_t a, uint64_t b)
{
    return a - min_u64(a, b);
}

/* `unit` is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t unit)
{
    return value & ~(unit - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
    return align_down(value + unit - 1, unit);
}

/* The addresses from `start` up to, but not including, `end`. */
struct range {
    uint64_t start, end;
};

static inline bool range_has(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline uint64_t range_size(struct range range)
{
    return range.end - range.start;
}
