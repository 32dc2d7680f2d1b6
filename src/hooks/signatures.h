/* The functions that we hook. */
#pragma once

#include "gate/call_spec.h"

struct signature {
    const char *name;
    struct call_spec spec; /* `tail_calls` is set if any allocator's version does so */
    bool essential;        /* the profile would be wrong without this hook */
    bool is_operator;      /* a new or delete, which is hooked only if it is an allocator's own */
    bool is_custom;        /* the user named it */
};

struct signatures {
    const struct signature *items;
    size_t count;
};

/* The functions of every allocator that we know, and the dynamic loader's _dl_debug_state. */
extern const struct signatures KNOWN_SIGNATURES;
extern const struct signature LOADER_SIGNATURE;

/* How to recognize an allocator in a module. The module's operator new is the allocator's own if
 * the file's name starts with `library`, or the module defines `new_helper`. */
struct allocator {
    const char *name;
    const char *unique_symbols[3]; /* functions that only it has */
    const char *library, *new_helper;
    const char *prefix; /* of its prefixed aliases for malloc and memalign */
};

extern const struct allocator ALLOCATORS[];
extern const size_t ALLOCATOR_COUNT;
