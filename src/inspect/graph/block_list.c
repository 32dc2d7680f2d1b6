#include "inspect/graph/block_list.h"

/* A larger gap starts a new span. */
#define LARGEST_GAP (UINT64_C(64) << 20)
#define BLOCKS_PER_STEP 2

void block_list_add(struct block_list *list, uint64_t address, uint64_t size)
{
    uint64_t words = min_u64(size / sizeof(uint64_t), PACKED_SIZE_MASK);
    uint64_t packed = address / sizeof(uint64_t) << PACKED_SIZE_BITS | words;
    if (!words || address > ADDRESS_MASK || size > ADDRESS_MASK - address)
        return;
    if (list->packed.count && packed < list->packed.items[list->packed.count - 1]) {
        if (list->second_run)
            return;
        list->second_run = list->packed.count;
    }
    if (words == PACKED_SIZE_MASK)
        *(uint64_t *)map_insert(&list->large_sizes, address) = size;
    VEC_PUSH(&list->packed, packed);
}

/* Merges from the top down, so that only the second run needs a copy. */
static void merge_runs(struct block_list *list)
{
    uint64_t *packed = list->packed.items;
    size_t first = list->second_run, second = list->packed.count - first;
    uint64_t *copy = xcopy(packed + first, second * sizeof *packed);
    while (second) {
        bool takes_first = first && packed[first - 1] > copy[second - 1];
        packed[first + second - 1] = takes_first ? packed[first - 1] : copy[second - 1];
        first -= takes_first;
        second -= !takes_first;
    }
    free(copy);
}

static uint64_t block_end(const struct block_list *list, block_id block)
{
    return block_address(list, block) + block_size(list, block);
}

static void add_span(struct block_list *list, block_id first, block_id after)
{
    struct span span = {{block_address(list, first), block_end(list, after - 1)}, .shift = 3};
    while (range_size(span.range) >> span.shift > (after - first) / BLOCKS_PER_STEP)
        span.shift++;
    size_t count = (range_size(span.range) >> span.shift) + 2;
    span.steps = xreallocarray(NULL, count, sizeof *span.steps);
    block_id block = first;
    for (size_t step = 0; step < count; step++) {
        while (block < after &&
               block_address(list, block) < span.range.start + (step << span.shift))
            block++;
        span.steps[step] = block;
    }
    VEC_PUSH(&list->spans, span);
}

void block_list_index(struct block_list *list, struct address_filter *filter)
{
    if (list->second_run)
        merge_runs(list);
    for (block_id first = 0, after = 1; first < list->packed.count; after++) {
        if (after == list->packed.count ||
            block_address(list, after) > block_end(list, after - 1) + LARGEST_GAP) {
            add_span(list, first, after);
            first = after;
        }
    }
    VEC_EACH (span, &list->spans)
        address_filter_add(filter, span->range);
}

void block_list_drop_index(struct block_list *list)
{
    VEC_EACH (span, &list->spans)
        free(span->steps);
    VEC_FREE(&list->spans);
}

void block_list_release(struct block_list *list)
{
    block_list_drop_index(list);
    VEC_FREE(&list->packed);
    map_clear(&list->large_sizes);
    list->second_run = 0;
}
