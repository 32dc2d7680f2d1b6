/* Finds the numbers in some memory that may be pointers to blocks: those in aligned words, whatever
 * tag they have in their high bits, and those at any other offset that have no tag. */
#pragma once

#include "inspect/address_filter.h"
#include "inspect/byte_vector.h"

struct found_pointer {
    uint64_t value;
    uint64_t at; /* the address where it is stored */
};

typedef void pointer_taker(void *context, struct found_pointer pointer);

/* mmap hands out the highest addresses first. So with its sign taken for a tag, a negative int that
 * was widened to a word would often point into a heap. */
static inline bool is_negative_int(uint64_t word)
{
    return word >= (uint64_t)INT32_MIN;
}

/* An address ends with a byte that is not zero, and at least two that are. This gives the top bit
 * of each such byte of a word. */
static inline uint64_t address_ends(const uint64_t *word, bool is_last)
{
    const uint8_t *bytes = (const uint8_t *)word;
    byte_vector next_two = is_last ? (byte_vector)(*word >> 8 | *word >> 16 | UINT64_MAX << 48)
                                   : byte_vector_at(bytes + 1) | byte_vector_at(bytes + 2);
    return (uint64_t)((byte_vector_at(bytes) != 0) & (next_two == 0)) & BYTE_TOPS;
}

/* `ends` are those of the word at `offset`. */
static ALWAYS_INLINE void scan_unaligned(const struct address_filter *filter, const uint8_t *bytes,
                                         size_t size, uint64_t address, size_t offset,
                                         uint64_t ends, pointer_taker *take, void *context)
{
    for (; ends; ends &= ends - 1) {
        size_t end = offset + (size_t)__builtin_ctzll(ends) / 8 + 1;
        for (unsigned lengths = filter->lengths; lengths; lengths &= lengths - 1) {
            size_t length = (size_t)__builtin_ctz(lengths), start = end - length;
            uint64_t value;
            if (end < length || start % sizeof value == 0 || start + sizeof value > size)
                continue;
            memcpy(&value, bytes + start, sizeof value);
            if (!(value >> (8 * length)) && address_filter_passes(filter, value & ADDRESS_MASK))
                take(context, (struct found_pointer){value & ADDRESS_MASK, address + start});
        }
    }
}

/* Scans the words that were read from `address`, and returns a hash of them. A pointer that starts
 * in the last word and ends after it is not found, so pieces of one range must overlap by a word.
 * It is inline so that `take` is too. */
static ALWAYS_INLINE uint64_t pointer_scan(const struct address_filter *filter,
                                           const uint64_t *words, size_t count, uint64_t address,
                                           pointer_taker *take, void *context)
{
    /* Where only addresses of one length exist, an aligned one needs no second look. */
    bool has_one_length = !(filter->lengths & (filter->lengths - 1)) && filter->lengths;
    uint64_t aligned_end =
        has_one_length ? UINT64_C(0x80) << 8 * (__builtin_ctz(filter->lengths) - 1) : 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i], value = word & ADDRESS_MASK;
        uint64_t ends = address_ends(words + i, i + 1 == count) & ~aligned_end;
        hash = (hash << 5 | hash >> 59) + word;
        if (address_filter_passes(filter, value) && !is_negative_int(word))
            take(context, (struct found_pointer){value, address + i * sizeof word});
        if (ends)
            scan_unaligned(filter, (const uint8_t *)words, count * sizeof word, address,
                           i * sizeof word, ends, take, context);
    }
    return hash;
}
