/* A quick first test of whether a number may be the address of a block. It never errs the other
 * way. */
#pragma once

#include "cpu.h"
#include "procfs/maps.h"

#define FILTER_SHIFT 24
#define COARSE_FILTER_SHIFT 34
#define ADDRESS_MASK ((UINT64_C(1) << CPU_ADDRESS_BITS) - 1)
#define LOWEST_MAPPED_ADDRESS 0x10000
#define LARGEST_MARKER 16

struct address_filter {
    uint64_t lowest;
    unsigned lengths; /* bit N is set if some address has N significant bytes */
    uint64_t *bits;   /* one for each 16 MiB; few of its pages are ever touched */
    /* One for each 16 GiB. These stay in the CPU's cache, and turn most numbers away. */
    bool coarse[(ADDRESS_MASK >> COARSE_FILTER_SHIFT) + 1];
};

/* Starts with the mappings that an allocator could have made. */
void address_filter_init(struct address_filter *filter, const struct maps *maps);
void address_filter_add(struct address_filter *filter, struct range range);
void address_filter_release(struct address_filter *filter);

/* `address` must be within ADDRESS_MASK. */
static inline bool address_filter_passes(const struct address_filter *filter, uint64_t address)
{
    uint64_t bit = address >> FILTER_SHIFT;
    return filter->coarse[address >> COARSE_FILTER_SHIFT] &&
           filter->bits[bit / 64] >> bit % 64 & (address >= filter->lowest);
}

/* For a word that has no tag. */
static inline bool address_filter_is_pointer(const struct address_filter *filter, uint64_t word)
{
    return word <= ADDRESS_MASK && address_filter_passes(filter, word);
}

/* Whether no program would keep the word where it keeps a pointer. Programs do keep null, tagged
 * pointers, and markers such as 1 and -1. */
static inline bool address_filter_is_junk(const struct address_filter *filter, uint64_t word)
{
    if (word <= LARGEST_MARKER || -word <= LARGEST_MARKER)
        return false;
    return word > ADDRESS_MASK ? !address_filter_passes(filter, word & ADDRESS_MASK)
                               : word < LOWEST_MAPPED_ADDRESS;
}
