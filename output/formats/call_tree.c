#include "output/formats/call_tree.h"

#include <string.h>

#include "output/formats/function_table.h"

/* A sample's functions, from the root down. */
struct path {
    const struct profile_sample *sample;
    frame_path functions;
};

static struct path path_of(const struct profile *profile, const struct profile_sample *sample,
                           struct function_table *table)
{
    struct path path = {.sample = sample};
    function_table_add_sample(table, profile, sample, &path.functions);
    VEC_EACH (frame, &path.functions)
        *frame = function_table_frame(table, *frame)->function;
    return path;
}

static int compare_paths(const void *left, const void *right, void *context)
{
    const struct path *a = left, *b = right;
    char *const *names = context;
    size_t at = frame_path_common_length(&a->functions, &b->functions);
    if (at == a->functions.count || at == b->functions.count)
        return (at < a->functions.count) - (at < b->functions.count);
    uint32_t first = a->functions.items[at], second = b->functions.items[at];
    int order = strcmp(names[first], names[second]);
    return order ? order : (first > second) - (first < second);
}

/* Adds the nodes of a path below its first `shared` functions, and returns its leaf. Paths come in
 * sorted order, so those shared nodes are all ancestors of `node`, the leaf of the path before. */
static uint32_t add_path(struct call_tree *tree, const struct path *path, size_t shared,
                         uint32_t node)
{
    while (tree->nodes.items[node].depth > shared)
        node = tree->nodes.items[node].parent;
    for (size_t depth = shared; depth < path->functions.count; depth++) {
        VEC_PUSH(&tree->nodes, {node, path->functions.items[depth], .depth = (uint32_t)depth + 1});
        node = (uint32_t)tree->nodes.count - 1;
    }
    return node;
}

static void set_values(struct call_tree *tree, const struct profile *profile, size_t type)
{
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct call_node *leaf = &tree->nodes.items[tree->leaves[i]];
        leaf->self = profile_sum(leaf->self, profile->samples.items[i].values[type].value);
    }
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct call_node *node = &tree->nodes.items[i], *parent = &tree->nodes.items[node->parent];
        node->total = profile_sum(node->total, node->self);
        if (i > 0)
            parent->total = profile_sum(parent->total, node->total);
    }
}

struct call_tree call_tree_build(const struct profile *profile, enum call_grouping grouping)
{
    struct call_tree tree = {0};
    struct function_table table = {.is_by_name = grouping == BY_NAME};
    VEC_PUSH(&tree.nodes,
             {.function =
                  function_table_frame(&table, function_table_add_root(&table, "all"))->function});
    size_t count = profile->samples.count;
    struct path *paths = xzalloc(count, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        paths[i] = path_of(profile, &profile->samples.items[i], &table);
    tree.names = function_table_labels(&table, profile);
    tree.function_count = table.functions.entries.count;
    function_table_release(&table);
    qsort_r(paths, count, sizeof *paths, compare_paths, (void *)tree.names);
    tree.leaves = xzalloc(count, sizeof *tree.leaves);
    for (uint32_t i = 0, node = 0; i < count; i++) {
        size_t shared =
            i ? frame_path_common_length(&paths[i - 1].functions, &paths[i].functions) : 0;
        node = add_path(&tree, &paths[i], shared, node);
        tree.leaves[paths[i].sample - profile->samples.items] = node;
    }
    set_values(&tree, profile, profile->default_type);

    for (size_t i = 0; i < count; i++)
        VEC_FREE(&paths[i].functions);
    free(paths);
    return tree;
}

void call_tree_release(struct call_tree *tree)
{
    for (size_t i = 0; i < tree->function_count; i++)
        free(tree->names[i]);
    free((void *)tree->names);
    VEC_FREE(&tree->nodes);
    free(tree->leaves);
}
