/* Builds the tree of ways from the roots to the blocks. A way names the kinds of block that it
 * leads through, and one that comes back to a kind is folded onto that step: a list is one step. */
#pragma once

#include "inspect/census.h"

struct path_step {
    uint32_t top; /* its outermost ancestor that has no kind */
    kind_id kind;
    uint8_t depth; /* 0 if it has no kind */
};

/* Set the first two fields, and `next` to MAP_OF(uint32_t). */
struct path_builder {
    struct heap_findings *findings;
    const struct kinds *kinds;
    struct map next;             /* by a path and a kind: the path that it leads to, plus one */
    VEC(struct path_step) steps; /* by path */
    uint64_t last_key;
    uint32_t last_path;
};

/* A path that has no kind, such as a holder. `parent` may be NO_PATH. */
uint32_t paths_add_top(struct path_builder *builder, uint32_t parent, const char *name,
                       bool is_leaked);

/* Counts a block of this kind that `parent` leads to. Returns its path. */
uint32_t paths_add_block(struct path_builder *builder, uint32_t parent, kind_id kind,
                         uint64_t size);

/* Gives each holder its largest kinds. The first paths must be those of the holders, in order. */
void paths_finish(struct path_builder *builder);
