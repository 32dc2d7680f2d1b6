/* Folded stacks: a line for each, as flame graph tools read them. */
#include <inttypes.h>

#include "output/formats/call_tree.h"
#include "output/formats/formats.h"

int folded_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    struct call_tree tree = call_tree_build(profile, BY_NAME);
    struct buffer path = {0};
    size_t *ends = xzalloc(tree.nodes.count, sizeof *ends); /* of each node's path */
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        path.count = ends[node->parent];
        if (node->parent)
            buffer_append(&path, ";", 1);
        for (const char *at = call_tree_name(&tree, node); *at; at++)
            buffer_append(&path, *at == ';' ? ":" : at, 1);
        ends[i] = path.count;
        if (path.items && node->self > 0) {
            buffer_append(out, path.items, path.count);
            buffer_printf(out, " %" PRId64 "\n", node->self);
        }
    }
    /* The format has no comments, and a stack of 0 changes no graph. */
    if (profile_count_merged(profile))
        buffer_printf(out, "[%zu processes were merged] 0\n", profile_count_merged(profile));
    free(ends);
    VEC_FREE(&path);
    call_tree_release(&tree);
    return 0;
}
