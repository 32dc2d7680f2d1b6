/* Turns the graph of one pass into findings: the holders, the paths, the leaks and the samples. */
#pragma once

#include "inspect/graph/graph.h"
#include "inspect/survey.h"

struct pass {
    struct graph graph;
    struct census census;
    uint8_t *states; /* from leak_passes_add(); NULL if no block is to count as leaked */
    enum heap_allocator allocator;
    struct map signature_counts; /* it lasts from pass to pass: see sample_join_add_held() */
};

/* The findings must have the census. The pass is of no further use. */
void holders_report(struct pass *pass, struct kinds *kinds, const sampled_block_list *samples,
                    struct heap_findings *findings);
