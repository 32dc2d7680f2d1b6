#include "inspect/address_filter.h"

static unsigned significant_bytes(uint64_t address)
{
    return (unsigned)(71 - __builtin_clzll(address | 1)) / 8;
}

void address_filter_add(struct address_filter *filter, struct range range)
{
    if (range.start >= range.end || range.end > ADDRESS_MASK)
        return;
    for (uint64_t bit = range.start >> FILTER_SHIFT; bit <= (range.end - 1) >> FILTER_SHIFT;
         bit++) {
        filter->bits[bit / 64] |= UINT64_C(1) << bit % 64;
        filter->coarse[bit >> (COARSE_FILTER_SHIFT - FILTER_SHIFT)] = true;
    }
    for (unsigned length = significant_bytes(range.start); length <= significant_bytes(range.end);
         length++)
        filter->lengths |= 1U << length;
    filter->lowest = min_u64(filter->lowest, range.start);
}

void address_filter_init(struct address_filter *filter, const struct maps *maps)
{
    *filter = (struct address_filter){
        UINT64_MAX, .bits = xzalloc((ADDRESS_MASK >> FILTER_SHIFT) / 64 + 1, sizeof *filter->bits)};
    VEC_EACH (mapping, &maps->mappings) {
        if (mapping->writable && !mapping->inode)
            address_filter_add(filter, mapping->range);
    }
}

void address_filter_release(struct address_filter *filter)
{
    free(filter->bits);
    filter->bits = NULL;
}
