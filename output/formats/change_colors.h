/* The colours by which a flame graph shows the change since a baseline: red for growth and blue for
 * shrinkage, deeper the more of the box it is, and grey for none that is beyond the errors. */
#pragma once

#include "output/formats/call_tree.h"

struct color_text {
    char text[8]; /* "#rrggbb" */
};

struct color_text change_color(struct node_change change);

#define CHANGE_LEGEND_SIZE 5

extern const struct change_legend_entry {
    const char *text;
    struct node_change example;
} CHANGE_LEGEND[CHANGE_LEGEND_SIZE];

/* The changes of one type, by node of the tree; or NULL if the profile does not know them. The
 * caller frees them. */
struct node_change *change_of_nodes(const struct call_tree *tree, const struct profile *profile,
                                    size_t type);

/* "+1 MiB since the baseline, from 10 MiB to 11 MiB". The caller frees it. */
char *change_describe_node(const struct sample_type *type, struct node_change change);
