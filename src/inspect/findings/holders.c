#include "inspect/findings/holders.h"

#include "inspect/findings/root_names.h"
#include "inspect/findings/unreached.h"

/* Each block's parent is replaced by its path. A holder's index is that of its path too. */
static void add_held_paths(const struct graph *graph, struct forest *forest,
                           const uint32_t *holders, struct path_builder *paths)
{
    VEC_EACH (holder, &paths->findings->holders)
        paths_add_top(paths, NO_PATH, holder->name, false);
    for (size_t i = 0; i < forest->held; i++) {
        block_id block = forest->order[i], parent = forest->parents[block];
        if (i + 2 * PREFETCH_DISTANCE < forest->held) {
            block_id later = forest->order[i + 2 * PREFETCH_DISTANCE];
            __builtin_prefetch(&forest->parents[later]);
            __builtin_prefetch(&graph->kinds[later]);
            __builtin_prefetch(&graph->blocks.packed.items[later]);
            block_id next_parent = forest->parents[forest->order[i + PREFETCH_DISTANCE]];
            if (next_parent != NO_BLOCK)
                __builtin_prefetch(&forest->parents[next_parent]);
        }
        uint32_t above =
            parent == NO_BLOCK ? holders[forest->owners[block]] : forest->parents[parent];
        forest->parents[block] =
            paths_add_block(paths, above, graph->kinds[block], block_size(&graph->blocks, block));
    }
}

void holders_report(struct pass *pass, struct kinds *kinds, const sampled_block_list *samples,
                    struct heap_findings *findings)
{
    struct graph *graph = &pass->graph;
    struct path_builder paths = {findings, kinds, .next = MAP_OF(uint32_t)};
    struct sample_join join;
    struct forest forest;
    sample_join_init(&join, samples, graph, findings);
    block_list_drop_index(&graph->blocks);
    free(graph->hashes);
    graph->hashes = NULL;

    forest_grow(&forest, graph, &pass->census, pass->states);
    uint32_t *holders = root_names_assign(graph, &forest, kinds->images, &kinds->reader->maps,
                                          pass->allocator, findings);
    sample_join_add_held(&join, &forest, holders, &pass->signature_counts);
    add_held_paths(graph, &forest, holders, &paths);
    unreached_report(graph, &forest, pass->states, &paths, &join);
    sample_join_finish(&join);
    paths_finish(&paths);
    free(holders);
    forest_release(&forest);
}
