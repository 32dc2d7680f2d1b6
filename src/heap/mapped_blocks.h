/* Mappings as the blocks of a heap, for --alloc mmap. Each call makes one block, which shrinks as
 * its parts are unmapped or replaced. */
#pragma once

#include "heap/heap.h"
#include "heap/range_table.h"

/* The heap must outlive the table's use. */
struct range_table *mapped_blocks_create(struct heap *heap);

/* `sample` is NULL unless the call was sampled. Its address and size are not used. */
void mapped_blocks_apply(struct range_table *table, struct heap *heap, struct mapping_call call,
                         const struct allocation *sample);
