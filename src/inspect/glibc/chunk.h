/* A chunk is glibc's unit of memory. Its header has two words: the size of the chunk before, if
 * that is free, and its own size with three flags. The block follows, and while it is in use it
 * extends over the first word of the next header. */
#pragma once

#include "base/common.h"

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
