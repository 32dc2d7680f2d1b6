#include "output/formats/change_colors.h"

#include <stdio.h>

#include "output/describe.h"
#include "output/describe_comparison.h"

/* How far the weaker channels fall from 255: for the least change, and for all of the box. */
#define PALEST 48
#define DEEPEST 160

const struct change_legend_entry CHANGE_LEGEND[CHANGE_LEGEND_SIZE] = {
    {"new", {0, 10, true}},
    {"grew by 10%", {10, 11, true}},
    {"same, or within the errors", {0, 0, false}},
    {"shrank by 10%", {10, 9, true}},
    {"shrank by 90%", {10, 1, true}},
};

struct color_text change_color(struct node_change change)
{
    struct color_text color = {"#dddddd"};
    if (!change.is_proven)
        return color;
    double before = (double)change.before, after = (double)change.after;
    double share = fmin(fabs(after - before) / fmax(fmax(before, after), 1), 1);
    uint8_t weak = (uint8_t)(255 - PALEST - (DEEPEST - PALEST) * sqrt(share));
    if (after > before)
        snprintf(color.text, sizeof color.text, "#ff%02x%02x", weak, weak);
    else
        snprintf(color.text, sizeof color.text, "#%02x%02xff", weak, (uint8_t)(weak + 24));
    return color;
}

/* Both trees have each stack's functions, so they are climbed in step from its call site. */
struct node_change *change_of_nodes(const struct call_tree *tree, const struct profile *profile,
                                    size_t type)
{
    const struct node_change *compared = profile_node_changes(profile, type);
    const struct comparison *comparison = profile->comparison;
    if (!compared)
        return NULL;
    struct node_change *changes = xzalloc(tree->nodes.count, sizeof *changes);
    changes[0] = compared[0];
    for (size_t i = 0; i < profile->samples.count; i++) {
        for (uint32_t node = tree->leaves[i], match = comparison->leaves.items[i]; node && match;
             node = tree->nodes.items[node].parent, match = comparison->parents.items[match])
            changes[node] = compared[match];
    }
    return changes;
}

char *change_describe_node(const struct sample_type *type, struct node_change change)
{
    double before = (double)change.before, after = (double)change.after;
    if (change.before == change.after)
        return xstring("as in the baseline");
    return xformat("%s since the baseline, from %s to %s%s",
                   describe_change(type, after - before).text, describe_value(type, before).text,
                   describe_value(type, after).text, change.is_proven ? "" : ", within the errors");
}
