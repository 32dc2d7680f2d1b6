/* Decides which blocks leak. In a process that runs, a pointer can move from where a pass has yet
 * to look to where it has looked. So a block leaks only if it is unreached and unchanged in every
 * pass. */
#pragma once

#include "inspect/graph/graph.h"

enum block_state {
    BLOCK_UNREACHED,
    BLOCK_HELD,
    BLOCK_ACQUITTED, /* unreached in this pass, but reached, changed or not there in an earlier
                      * one */
    BLOCK_LEAKED,
};

/* All zeros is the state before the first pass. */
struct leak_passes {
    VEC(uint64_t) candidates; /* the address and the hash of each, in order */
    unsigned count;
    unsigned agreeing; /* how many of the latest passes had nearly the same candidates */
    bool has_acquitted;
    bool is_unchanged; /* the last two passes had the very same candidates */
};

/* Takes one pass into account. With `only_sampled`, any other block is acquitted. Returns an enum
 * block_state for each block, for the caller to free. */
uint8_t *leak_passes_add(struct leak_passes *passes, const struct graph *graph, bool only_sampled);

/* How many more passes must agree. `duration` is that of a pass. */
unsigned leak_passes_still_needed(const struct leak_passes *passes, uint64_t duration);
