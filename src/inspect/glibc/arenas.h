/* Finds glibc's arenas, with no symbols, and the regions of memory that each divides into chunks.
 */
#pragma once

#include "inspect/subject.h"

#define FASTBINS 10

/* Other arenas than the main one consist of heaps of at most this size, which are aligned to it. */
#define HEAP_SIZE (UINT64_C(64) << 20)

struct arena {
    uint64_t address;
    uint64_t top_at; /* where it has its pointer to the top chunk; the fastbins stand before that */
    uint64_t version; /* a hash of its contents */
};

/* A run of chunks. It ends with its arena's top chunk, or with a fence. */
struct region {
    struct range range;
    uint64_t first_chunk;
    struct arena arena;
    bool is_main;
};

struct arenas {
    VEC(struct arena) list;     /* the main arena first */
    VEC(struct region) regions; /* in order of address, and not overlapping */
    struct range main_state;    /* the variable main_arena */
    bool has_fastbins;
    bool is_locked;
    uint64_t parameters; /* the address of mp_.n_mmaps, or 0 */
    uint64_t missing;    /* bytes that the arenas count, and that are in no region */
};

/* False if there is no main arena. Call arenas_release() either way. */
bool arenas_find(struct subject *subject, struct arenas *arenas);
void arenas_release(struct arenas *arenas);

/* The top chunk as it is now. */
struct range arena_top(struct reader *reader, const struct arena *arena);

/* Whether any arena has changed since it was found. */
bool arenas_have_changed(struct reader *reader, const struct arenas *arenas);

/* The region that holds the address, or NULL. */
const struct region *arenas_region_at(const struct arenas *arenas, uint64_t address);
