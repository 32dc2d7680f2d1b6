/* The large chunks, each of which has a mapping of its own. glibc counts them but keeps no list,
 * and the kernel merges neighbouring mappings, so they are found by their headers. */
#pragma once

#include "inspect/glibc/arenas.h"

struct mapped_chunk {
    struct range range;
    uint64_t block; /* it reaches to the range's end */
};

struct mapped_chunks {
    VEC(struct mapped_chunk) list; /* in order of address */
    uint64_t bytes;                /* as glibc counts them, if that is known */
    uint64_t missing;              /* the part of that which was not found */
};

/* The caller frees the list. */
struct mapped_chunks mapped_chunks_find(struct subject *subject, const struct arenas *arenas);
