/* Joins the profiler's samples, which have stacks, with the blocks that a survey found. */
#pragma once

#include "inspect/graph/forest.h"
#include "inspect/survey.h"

struct sample_join {
    const sampled_block_list *samples;
    const struct graph *graph;
    struct heap_findings *findings;
    uint32_t *by_block; /* the index of its sample plus one, or 0; NULL if there are no samples */
    struct map signatures;               /* the index of each, plus one */
    struct intern keys;                  /* of the findings' samples */
    VEC(struct leak_estimate) estimates; /* by those */
};

/* Sets the graph's `padding`, before its edges are read. `samples` may be NULL. */
void sample_join_note_padding(const sampled_block_list *samples, struct graph *graph);

/* The graph must still have its index. `samples` may be NULL. */
void sample_join_init(struct sample_join *join, const sampled_block_list *samples,
                      const struct graph *graph, struct heap_findings *findings);

/* The size that was asked for, if the block is sampled; or else its usable size. */
uint64_t sample_join_size(const struct sample_join *join, block_id block);

/* `holders` is by root. `counts` has a struct block_count for each signature, and is filled only if
 * it is empty: blocks that were made after the first pass are not older ones. */
void sample_join_add_held(struct sample_join *join, const struct forest *forest,
                          const uint32_t *holders, struct map *counts);

/* Credits a leaked container to the first of its blocks that is sampled. */
void sample_join_add_leak(struct sample_join *join, const block_id *members,
                          struct block_count count);

/* The findings' total of leaks must be complete. */
void sample_join_finish(struct sample_join *join);
