/* The allocators that we recognize. */
#pragma once

#include "base/common.h"

/* Each array may end early, with NULL. */
struct allocator {
    const char *name;
    const char *unique_symbols[3]; /* functions that only it has */

    /* A module's operator new is the allocator's own if the file's name starts with `library`, or
     * the module defines one of `new_helpers`. */
    const char *library, *new_helpers[2];
    bool new_never_throws;

    const char *prefix; /* of its prefixed aliases for malloc and memalign */

    /* Shell patterns for the public functions that allocate or free, in this release or a later
     * one; and for the exceptions. */
    const char *entries[8], *not_entries[4];
};

extern const struct allocator ALLOCATORS[];
extern const size_t ALLOCATOR_COUNT;

/* Whether a public function of the allocator allocates or frees, to judge by its name. */
bool allocator_has_entry(const struct allocator *allocator, const char *name);

/* Whether such a function frees. */
bool allocator_entry_frees(const char *name);

/* Whether the file is a shared library that holds nothing but a known allocator. */
bool allocator_is_library(const char *path);

/* An allocator that we do not hook, but that --alloc and --free can. */
struct foreign_allocator {
    const char *allocate, *free;
};

extern const struct foreign_allocator FOREIGN_ALLOCATORS[];
extern const size_t FOREIGN_ALLOCATOR_COUNT;
