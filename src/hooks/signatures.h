/* The functions that we hook. */
#pragma once

#include "gate/call_spec.h"

struct signature {
    const char *name;
    struct call_spec spec; /* `tail_calls` is set if any allocator's version does so */
    bool essential;        /* the profile would be wrong without this hook */
    bool is_operator;      /* a new or delete, which is hooked only if it is an allocator's own */
    bool is_custom;        /* the user named it */
    bool is_for_residency; /* only resident_space depends on it */
    const char *stand_in;  /* the function that the gate calls, unless it is malloc or memalign */
};

struct signatures {
    const struct signature *items;
    size_t count;
};

/* The functions of every allocator that we know, and the dynamic loader's _dl_debug_state. */
extern const struct signatures KNOWN_SIGNATURES;
extern const struct signatures KNOWN_AND_MAPPING_SIGNATURES; /* and mmap, munmap and mremap */
extern const struct signature LOADER_SIGNATURE;

/* The signature of that name, or NULL. */
const struct signature *signatures_find(struct signatures signatures, const char *name);
