/* Gives every block of a graph one place: under the root pointer that reaches it first, or under
 * the head of an unreached container. */
#pragma once

#include "inspect/graph/leak_passes.h"

struct forest {
    /* Every block, each after its parent: first the held ones, and then those of one unreached
     * container after another, each starting with its head. */
    block_id *order;
    size_t held, length;

    /* By block. */
    block_id *parents; /* NO_BLOCK for the target of a root pointer, and for a head */
    uint32_t *owners;  /* of a held block, an index into the graph's roots */

    /* By root: the first of the global pointers close by that lead into the same blocks. Where
     * symbols do not tell, those are taken for one variable. */
    uint32_t *neighbours;
};

/* `states` are those of the last pass, or NULL without a check for leaks. Blocks that they say are
 * acquitted are left out. */
void forest_grow(struct forest *forest, const struct graph *graph, const struct census *census,
                 const uint8_t *states);

void forest_release(struct forest *forest);
