/* What a hooked function does, and which of its arguments hold the size and the block. */
#pragma once

#include "base/common.h"

enum role {
    ROLE_ALLOCATE,
    ROLE_RESIZE,
    ROLE_FREE,
    ROLE_LOADER,    /* _dl_debug_state, called before and after libraries are loaded or unloaded */
    ROLE_FREE_HEAP, /* mi_heap_destroy, which frees every block of the heap in its first argument */
    ROLE_OPAQUE, /* we cannot tell what it allocates or frees, so we only say that it was called */
    /* mmap, munmap and mremap, whose arguments are known. With --alloc, ROLE_MAP has a `size`, and
     * ROLE_UNMAP a `block`, which it frees too. */
    ROLE_MAP,
    ROLE_UNMAP,
    ROLE_REMAP,
};

/* What an allocating function returns. */
enum call_result {
    RESULT_BLOCK,
    RESULT_STRING,  /* the block, which holds a string; that gives its size, as with strdup */
    RESULT_SIZE,    /* the size that the block has now, as with xallocx, which resizes in place */
    RESULT_MAPPING, /* the block, or MAP_FAILED */
};

/* The uint8_t fields other than `role` and `result` are argument numbers, counted from 1; 0 means
 * none. */
struct call_spec {
    uint8_t role;
    uint8_t size, count;  /* the bytes requested are size * count */
    uint8_t block;        /* the block that is freed or resized */
    uint8_t out;          /* receives the new block, as in posix_memalign; the result is an errno */
    bool tail_calls;      /* may tail-call another hooked function, which must then get no draw */
    bool throws;          /* no exception may cross the gate, so a sampled call uses a stand-in */
    uint8_t passed_first; /* the stand-in takes it before the size: an alignment, heap or block */
    bool never_freed;     /* no hooked function frees its blocks, so they are not tracked */
    uint8_t result;
    uint8_t buffer;        /* unless it is NULL, it is used in place of a block, as in realpath */
    bool frees_on_failure; /* as reallocf does */
    /* Every call that passes a block gets a record, and the free of a sampled one its stack too. */
    bool records_every_free;
};

static inline bool call_spec_allocates(const struct call_spec *spec)
{
    return spec->role == ROLE_ALLOCATE || spec->role == ROLE_RESIZE;
}

static inline bool call_spec_is_of_mappings(const struct call_spec *spec)
{
    return spec->role == ROLE_MAP || spec->role == ROLE_UNMAP || spec->role == ROLE_REMAP;
}

/* Whether its calls are sampled by their size. */
static inline bool call_spec_draws(const struct call_spec *spec)
{
    return call_spec_allocates(spec) || (spec->role == ROLE_MAP && spec->size);
}

/* The bytes that a call requests, given the values of its size and count arguments. UINT64_MAX if
 * their product overflows. */
static inline uint64_t call_spec_request(const struct call_spec *spec, uint64_t size,
                                         uint64_t count)
{
    return spec->count && __builtin_mul_overflow(size, count, &size) ? UINT64_MAX : size;
}

/* The block that a call gave, or 0 if it failed. Not for a function with `out`. */
static inline uint64_t call_spec_block(const struct call_spec *spec, uint64_t result,
                                       uint64_t request, uint64_t old_block)
{
    if (spec->result == RESULT_SIZE)
        return result >= request ? old_block : 0;
    return spec->result == RESULT_MAPPING && result == UINT64_MAX ? 0 : result;
}

/* Whether the block that a call was to resize is still alive, given the block that the call gave.
 */
static inline bool call_spec_keeps_old(const struct call_spec *spec, uint64_t request,
                                       uint64_t block)
{
    return !block && request != 0 && !spec->frees_on_failure;
}
