/* A sampled block, and the Horvitz-Thompson estimates that it contributes. Private to heap/. */
#pragma once

#include "output/sampling_info.h"

struct block {
    uint64_t id; /* 0 in a free slot */
    uint64_t address, size;
    uint64_t weight;   /* see sampling_weight() */
    uint64_t time;     /* when it was allocated, or the first of the blocks that it resizes */
    uint64_t appeared; /* the last poll before its own call */
    /* The bytes that it may have had before the attach: its size when it was first seen, if it
     * then resized a block without a sample. */
    uint64_t inherited;
    uint64_t serial; /* see gauge_add() */
    uint32_t row;
    bool coin; /* a fair toss: see gauge.h */
    bool is_resized;
};

/* The bytes are whole numbers, so they can be added and subtracted again exactly. */
static inline struct estimate block_space(const struct block *block)
{
    double size = (double)block->size, bytes = block->size ? (double)block->weight : 0;
    return (struct estimate){bytes, bytes * (bytes - size), size};
}

static inline struct estimate block_objects(const struct block *block)
{
    if (block->weight == block->size && block->size)
        return (struct estimate){1, 0, 1}; /* without the division */
    double calls = (double)block->weight / (double)max_u64(block->size, 1);
    return (struct estimate){calls, calls * (calls - 1), 1};
}

static inline struct block_sums block_sums(const struct block *block)
{
    return (struct block_sums){block_objects(block), block_space(block)};
}
