/* A walker knows one allocator's structures, and lists its blocks. It trusts nothing that it reads:
 * the process may be changing its heap, or may have corrupted it. */
#pragma once

#include "inspect/subject.h"
#include "procfs/kernel_pointers.h"

/* What a walk found of one allocator. The lists need not be sorted. */
struct heap_map {
    range_list areas;       /* the memory that it makes blocks of, in use or free */
    range_list bookkeeping; /* its own structures elsewhere, whose pointers hold no block */
    word_list own_blocks;   /* pointers that it has to blocks in use */
    word_list tcaches;      /* blocks in use whose pointers lead to free chunks */

    uint64_t allocated; /* as the allocator counts */
    uint64_t arenas;
    uint64_t trimmable; /* resident bytes; of glibc only */
    uint64_t unread;    /* bytes of the heap that made no sense, so that their blocks are missing */
    bool is_locked;     /* a thread was in the midst of changing the heap */

    /* heap_walk_add_block() keeps these. */
    uint64_t blocks, resident_in_use;
};

struct heap_walk {
    struct subject *subject;
    struct heap_map map;
    unsigned header_size; /* the walker sets it: the bytes before a block that count as in use */

    /* Gets each block, unless it is NULL. */
    void (*visit)(void *context, uint64_t address, uint64_t size);
    void *context;

    struct range resident; /* the run of resident pages that the last block was in */
};

uint64_t heap_walk_count_resident(struct heap_walk *walk, struct range range);

/* For each block that the program has, which excludes those in the allocator's caches. Blocks come
 * in order of address, do not overlap, and are aligned to 8 bytes, as their usable `size` is. */
static inline void heap_walk_add_block(struct heap_walk *walk, uint64_t address, uint64_t size)
{
    struct range whole = {address - walk->header_size, address + size};
    bool is_resident = whole.start >= walk->resident.start && whole.end <= walk->resident.end;
    walk->map.blocks++;
    walk->map.resident_in_use +=
        is_resident ? range_size(whole) : heap_walk_count_resident(walk, whole);
    if (walk->visit)
        walk->visit(walk->context, address, size);
}

/* Each returns false if the process has no heap of that allocator, in a layout that it knows. It
 * gives up as soon as progress_advance() says so. A unit of progress is a byte of the heap. */
bool glibc_walk(struct heap_walk *walk);
bool jemalloc_walk(struct heap_walk *walk);
