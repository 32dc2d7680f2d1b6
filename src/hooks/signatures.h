/* The functions that we hook. */
#pragma once

#include "gate/call_spec.h"

struct signature {
    const char *name;
    struct call_spec spec; /* with `tail_calls` if that is so in some allocator */
    bool essential;        /* no true profile can be made without it */
    bool is_operator;      /* a new or delete, which is hooked only if it is an allocator's own */
    bool is_custom;        /* the user named it */
};

struct signatures {
    const struct signature *items;
    size_t count;
};

/* Those of every allocator that we know, and the loader's. */
extern const struct signatures KNOWN_SIGNATURES;
extern const struct signature LOADER_SIGNATURE;

/* How to tell an allocator. Its `new` is its own if the file has that name, or that function. */
struct allocator {
    const char *name;
    const char *unique_symbols[3]; /* functions that only it has */
    const char *library, *new_helper;
    const char *prefix; /* of its own names for malloc and memalign */
};

extern const struct allocator ALLOCATORS[];
extern const size_t ALLOCATOR_COUNT;
