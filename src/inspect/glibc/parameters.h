/* glibc's variable `mp_`, which has the start of the main heap, and counts the mapped chunks. */
#pragma once

#include "target/reader.h"

struct parameters {
    uint64_t mapped_chunks;
    uint64_t mapped_bytes; /* in 2.43, each mremap leaves it a header too high */
    uint64_t sbrk_base;
};

/* Looks in the mapping of `main_arena`. `heap_start` is what sbrk_base is if the heap is contiguous
 * and at rest. Returns the address of the member n_mmaps, or 0. */
uint64_t parameters_find(struct reader *reader, uint64_t main_arena, uint64_t heap_start);

/* As they are now. */
struct parameters parameters_read(struct reader *reader, uint64_t address);
