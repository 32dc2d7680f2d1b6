/* A profile's stacks, merged by the names of their functions and cut at their call sites. With
 * several processes, each stack starts with the name of its own. */
#pragma once

#include "output/profile.h"

struct call_node {
    uint32_t parent, name;
    uint32_t depth;
    int64_t self[PROFILE_MAX_TYPES], total[PROFILE_MAX_TYPES];
};

struct call_tree {
    struct intern names;
    VEC(struct call_node) nodes; /* depth first from the root, with siblings in order of name */
};

struct call_tree call_tree_build(const struct profile *profile);
void call_tree_release(struct call_tree *tree);

static inline const char *call_tree_name(const struct call_tree *tree, const struct call_node *node)
{
    return tree->names.entries.items[node->name].bytes;
}
