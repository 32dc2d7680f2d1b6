#include "output/formats/call_tree.h"

#include <string.h>

#include "output/describe.h"

/* A sample's names, from the root down. */
struct path {
    const struct profile_sample *sample;
    VEC(uint32_t) names;
};

static uint32_t keep_name(struct call_tree *tree, const char *name)
{
    return (uint32_t)intern_add(&tree->names, name, strlen(name));
}

/* `known` caches the number of each call's name, plus one, by its location and line. */
static struct path path_of(const struct profile *profile, const struct profile_sample *sample,
                           struct call_tree *tree, struct map *known)
{
    struct path path = {.sample = sample};
    STACK_EACH_CALL (call, profile, &sample->stack) {
        uint32_t *name =
            map_insert(known, (uint64_t)sample->stack.locations[call.frame] << 32 | call.line);
        if (!*name) {
            char *text = describe_function(profile, &sample->stack, call);
            *name = keep_name(tree, text) + 1;
            free(text);
        }
        VEC_PUSH(&path.names, *name - 1);
    }
    if (profile->processes.count > 1)
        VEC_PUSH(&path.names, keep_name(tree, profile->processes.items[sample->process].info.name));
    for (size_t low = 0, high = path.names.count; low + 1 < high; low++, high--) {
        uint32_t name = path.names.items[low];
        path.names.items[low] = path.names.items[high - 1];
        path.names.items[high - 1] = name;
    }
    return path;
}

static size_t common_length(const struct path *a, const struct path *b)
{
    size_t length = 0;
    while (length < a->names.count && length < b->names.count &&
           a->names.items[length] == b->names.items[length])
        length++;
    return length;
}

static int compare_paths(const void *left, const void *right, void *context)
{
    const struct path *a = left, *b = right;
    const struct interned *names = ((const struct call_tree *)context)->names.entries.items;
    size_t at = common_length(a, b);
    if (at == a->names.count || at == b->names.count)
        return (at < a->names.count) - (at < b->names.count);
    return strcmp(names[a->names.items[at]].bytes, names[b->names.items[at]].bytes);
}

/* Adds the nodes of a path below its first `shared` names, and returns its leaf. Paths come in
 * sorted order, so those shared nodes are all ancestors of `node`, the leaf of the path before. */
static uint32_t add_path(struct call_tree *tree, const struct path *path, size_t shared,
                         uint32_t node)
{
    while (tree->nodes.items[node].depth > shared)
        node = tree->nodes.items[node].parent;
    for (size_t depth = shared; depth < path->names.count; depth++) {
        VEC_PUSH(&tree->nodes, {node, path->names.items[depth], .depth = (uint32_t)depth + 1});
        node = (uint32_t)tree->nodes.count - 1;
    }
    return node;
}

void call_tree_set_type(struct call_tree *tree, const struct profile *profile, size_t type)
{
    VEC_EACH (node, &tree->nodes)
        node->self = node->total = 0;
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

struct call_tree call_tree_build(const struct profile *profile)
{
    struct call_tree tree = {0};
    VEC_PUSH(&tree.nodes, {.name = keep_name(&tree, "all")});
    struct map known = MAP_OF(uint32_t);
    size_t count = profile->samples.count;
    struct path *paths = xzalloc(count, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        paths[i] = path_of(profile, &profile->samples.items[i], &tree, &known);
    qsort_r(paths, count, sizeof *paths, compare_paths, &tree);
    tree.leaves = xzalloc(count, sizeof *tree.leaves);
    for (uint32_t i = 0, node = 0; i < count; i++) {
        node = add_path(&tree, &paths[i], i ? common_length(&paths[i - 1], &paths[i]) : 0, node);
        tree.leaves[paths[i].sample - profile->samples.items] = node;
    }
    call_tree_set_type(&tree, profile, profile->default_type);

    for (size_t i = 0; i < count; i++)
        VEC_FREE(&paths[i].names);
    free(paths);
    map_clear(&known);
    return tree;
}

void call_tree_release(struct call_tree *tree)
{
    intern_clear(&tree->names);
    VEC_FREE(&tree->nodes);
    free(tree->leaves);
}
