#include "inspect/heap_layout.h"

void heap_layout_add_block(void *context, uint64_t address, uint64_t size)
{
    struct heap_layout *layout = context;
    (void)address;
    if (size / 8 < SMALL_SIZES) {
        layout->small_blocks[size / 8]++;
        return;
    }
    layout->large_blocks.value_size = sizeof(uint64_t);
    ++*(uint64_t *)map_insert(&layout->large_blocks, size);
}

void heap_layout_release(struct heap_layout *layout)
{
    VEC_FREE(&layout->stacks);
    VEC_FREE(&layout->areas);
    VEC_FREE(&layout->bookkeeping);
    map_clear(&layout->large_blocks);
}
