/* What a hooked function does, and what its arguments mean. */
#pragma once

#include "base/common.h"

enum role {
    ROLE_ALLOCATE,
    ROLE_RESIZE,
    ROLE_FREE,
    ROLE_LOADER, /* the dynamic loader calls it before and after it changes the libraries */
};

/* Arguments are counted from 1; 0 is none. */
struct call_spec {
    uint8_t role;
    uint8_t size, count; /* the request is their product */
    uint8_t block;       /* the block that is freed or resized */
    uint8_t out;         /* where the new block is stored; the result is then an error number */
    bool tail_calls;     /* it may jump on to a hooked entry, which must then get no draw */
    bool throws;         /* an exception must not meet a frame of the gate, so it has a stand-in */
    uint8_t alignment;   /* for the stand-in, which is then a memalign */
    bool never_freed;    /* no hook would see the end of its blocks */
};

static inline bool call_spec_allocates(const struct call_spec *spec)
{
    return spec->role == ROLE_ALLOCATE || spec->role == ROLE_RESIZE;
}

/* The bytes that a call asks for, given those two arguments. */
static inline uint64_t call_spec_request(const struct call_spec *spec, uint64_t size,
                                         uint64_t count)
{
    return spec->count && __builtin_mul_overflow(size, count, &size) ? UINT64_MAX : size;
}
