/* All the blocks of a heap, in 8 bytes each, and an index from an address to its block. */
#pragma once

#include "base/map.h"
#include "inspect/address_filter.h"

typedef uint32_t block_id; /* an index, in order of address */

#define NO_BLOCK UINT32_MAX
#define MOST_BLOCKS (UINT32_MAX / 2)

/* A block is packed as its address and its size, both in words. The largest size stands for any
 * that does not fit. */
#define PACKED_SIZE_BITS (64 - (CPU_ADDRESS_BITS - 3))
#define PACKED_SIZE_MASK ((UINT64_C(1) << PACKED_SIZE_BITS) - 1)

/* Blocks that lie near each other, with a table of the first block at or after each step. */
struct span {
    struct range range;
    unsigned shift;
    block_id *steps;
};

struct block_list {
    VEC(uint64_t) packed;
    struct map large_sizes; /* by address */
    size_t second_run;      /* where the addresses started over, or 0 */
    VEC(struct span) spans;
};

#define EMPTY_BLOCK_LIST ((struct block_list){.large_sizes = MAP_OF(uint64_t)})

/* Blocks come in order of address. That order may start over once, for a second allocator. */
void block_list_add(struct block_list *list, uint64_t address, uint64_t size);

/* Sorts the list and makes the index. It also adds the blocks to the filter. */
void block_list_index(struct block_list *list, struct address_filter *filter);

/* After this, no block can be found by its address. */
void block_list_drop_index(struct block_list *list);

void block_list_release(struct block_list *list);

static inline uint64_t block_address(const struct block_list *list, block_id block)
{
    return (list->packed.items[block] >> PACKED_SIZE_BITS) * sizeof(uint64_t);
}

static inline uint64_t block_size(const struct block_list *list, block_id block)
{
    uint64_t words = list->packed.items[block] & PACKED_SIZE_MASK;
    return words == PACKED_SIZE_MASK
               ? *(uint64_t *)map_find(&list->large_sizes, block_address(list, block))
               : words * sizeof(uint64_t);
}

/* A look-up has two steps, each of which misses the CPU's cache. So a caller with many addresses
 * takes the first for them all, and prefetches. NULL if no block is near. */
static inline const block_id *block_list_step(const struct block_list *list, uint64_t address)
{
    const struct span *span = list->spans.items;
    if (!span)
        return NULL;
    for (size_t count = list->spans.count, half; count > 1; count -= half) {
        half = count / 2;
        span += span[half].range.start <= address ? half : 0;
    }
    return range_has(span->range, address)
               ? &span->steps[(address - span->range.start) >> span->shift]
               : NULL;
}

static inline block_id block_list_finish(const struct block_list *list, const block_id *step,
                                         uint64_t address)
{
    uint64_t key = address / sizeof(uint64_t) << PACKED_SIZE_BITS | PACKED_SIZE_MASK;
    block_id block = step[0] ? step[0] - 1 : 0; /* the one before may reach into this step */
    for (block_id count = step[1] - block, half; count > 1; count -= half) {
        half = count / 2;
        block += list->packed.items[block + half] <= key ? half : 0;
    }
    return address - block_address(list, block) < block_size(list, block) ? block : NO_BLOCK;
}

/* The block that holds the address, or NO_BLOCK. */
static inline block_id block_list_find(const struct block_list *list, uint64_t address)
{
    const block_id *step = block_list_step(list, address);
    return step ? block_list_finish(list, step, address) : NO_BLOCK;
}
