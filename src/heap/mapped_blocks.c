#include "heap/mapped_blocks.h"

static void shrink_block(void *heap, struct piece piece)
{
    heap_shrink(heap, piece.tag.owner, range_size(piece.range));
}

struct range_table *mapped_blocks_create(struct heap *heap)
{
    return range_table_create(shrink_block, heap);
}

void mapped_blocks_apply(struct range_table *table, struct heap *heap, struct mapping_call call,
                         const struct allocation *sample)
{
    call.flags = 0; /* with MREMAP_DONTUNMAP, a block would be in two places */
    struct range added = range_table_added_by(&call);
    if (!sample || !range_size(added)) {
        range_table_apply(table, &call, NULL, NULL);
        return;
    }
    struct allocation allocation = *sample;
    allocation.address = added.start;
    allocation.size = range_size(added);
    allocation.untracked = range_table_is_full(table);
    struct piece_tag tag = {.owner = allocation.id};
    range_table_apply(table, &call, allocation.id && !allocation.untracked ? &tag : NULL, NULL);
    heap_allocate(heap, &allocation);
}
