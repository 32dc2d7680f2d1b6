/* A chunk is glibc's unit of memory. Its header has two words: the size of the chunk before, if
 * that is free, and its own size with three flags. The block follows, and while it is in use it
 * extends over the first word of the next header. */
#pragma once

#include "base/common.h"
#include "cpu.h"

#define CHUNK_HEADER 16
#define CHUNK_ALIGNMENT 16
#define CHUNK_OVERHEAD 8
#define SMALLEST_CHUNK 32

#define PREV_INUSE 1
#define IS_MMAPPED 2
#define NON_MAIN_ARENA 4

struct chunk_header {
    uint64_t prev_size, size_and_flags;
};

static inline uint64_t chunk_size(uint64_t size_and_flags)
{
    return size_and_flags & ~(uint64_t)(PREV_INUSE | IS_MMAPPED | NON_MAIN_ARENA);
}

/* From 2.32 on, a link is stored XORed with its own address less 12 bits, whatever the page size.
 */
static inline uint64_t link_reveal(uint64_t block, uint64_t stored)
{
    return stored ^ block >> 12;
}

/* A set of the chunks in one page of the smallest size, whichever size the kernel has. */
struct chunk_bits {
    uint64_t words[CPU_SMALLEST_PAGE / CHUNK_ALIGNMENT / 64];
};

/* A key for a map of such sets. */
static inline uint64_t chunk_page_key(uint64_t chunk)
{
    return chunk / CPU_SMALLEST_PAGE + 1;
}

static inline unsigned chunk_bit(uint64_t chunk)
{
    return chunk % CPU_SMALLEST_PAGE / CHUNK_ALIGNMENT;
}

static inline void chunk_bits_add(struct chunk_bits *bits, uint64_t chunk)
{
    bits->words[chunk_bit(chunk) / 64] |= UINT64_C(1) << chunk_bit(chunk) % 64;
}

static inline bool chunk_bits_have(const struct chunk_bits *bits, uint64_t chunk)
{
    return bits->words[chunk_bit(chunk) / 64] >> chunk_bit(chunk) % 64 & 1;
}

static inline unsigned chunk_bits_count_below(const struct chunk_bits *bits, uint64_t chunk)
{
    unsigned bit = chunk_bit(chunk);
    int count = __builtin_popcountll(bits->words[bit / 64] & ((UINT64_C(1) << bit % 64) - 1));
    for (unsigned word = 0; word < bit / 64; word++)
        count += __builtin_popcountll(bits->words[word]);
    return (unsigned)count;
}
