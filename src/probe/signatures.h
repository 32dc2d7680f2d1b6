/* The functions that we hook, and what their arguments mean. */
#pragma once

#include "base/common.h"

enum role {
    ROLE_ALLOCATE,
    ROLE_RESIZE,
    ROLE_FREE,
    ROLE_LOADER, /* the dynamic loader calls it before and after it changes the libraries */
};

/* Arguments are counted from 1; 0 is none. */
struct signature {
    const char *name;
    enum role role;
    uint8_t size, count; /* the request is their product */
    uint8_t block;       /* the block that is freed or resized */
    uint8_t out;         /* where the new block is stored; the result is then an error number */
    bool tail_calls;     /* in some allocator, it jumps on to another of these functions */
    bool essential;      /* no true profile can be made without it */
};

#define MOST_SIGNATURES 256

extern const struct signature SIGNATURES[];
extern const size_t SIGNATURE_COUNT;

static inline bool signature_allocates(const struct signature *signature)
{
    return signature->role == ROLE_ALLOCATE || signature->role == ROLE_RESIZE;
}
