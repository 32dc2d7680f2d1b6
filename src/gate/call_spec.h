/* What a hooked function does, and which of its arguments hold the size and the block. */
#pragma once

#include "base/common.h"

enum role {
    ROLE_ALLOCATE,
    ROLE_RESIZE,
    ROLE_FREE,
    ROLE_LOADER, /* _dl_debug_state, called before and after libraries are loaded or unloaded */
};

/* The uint8_t fields other than `role` are argument numbers, counted from 1; 0 means none. */
struct call_spec {
    uint8_t role;
    uint8_t size, count; /* the bytes requested are size * count */
    uint8_t block;       /* the block that is freed or resized */
    uint8_t out;         /* receives the new block, as in posix_memalign; the result is an errno */
    bool tail_calls;     /* may tail-call another hooked function, which must then get no draw */
    bool throws;         /* no exception may cross the gate, so a sampled call uses a stand-in */
    uint8_t alignment;   /* passed to the stand-in, which is then memalign and not malloc */
    bool never_freed;    /* no hooked function frees its blocks, so they are not tracked */
};

static inline bool call_spec_allocates(const struct call_spec *spec)
{
    return spec->role == ROLE_ALLOCATE || spec->role == ROLE_RESIZE;
}

/* The bytes that a call requests, given the values of its size and count arguments. UINT64_MAX if
 * their product overflows. */
static inline uint64_t call_spec_request(const struct call_spec *spec, uint64_t size,
                                         uint64_t count)
{
    return spec->count && __builtin_mul_overflow(size, count, &size) ? UINT64_MAX : size;
}
