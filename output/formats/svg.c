/* A flame graph with no script: callers above, and each box as wide as its share. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "output/describe.h"
#include "output/describe_account.h"
#include "output/describe_comparison.h"
#include "output/formats/call_tree.h"
#include "output/formats/change_colors.h"
#include "output/formats/formats.h"

#define WIDTH 1200.0
#define NARROWEST 0.5
#define ROW_HEIGHT 18
#define TITLE_HEIGHT 30
#define SUBTITLE_HEIGHT 16
#define CHARACTER_WIDTH 7.3
#define ACCOUNTS_SHOWN 3
#define SWATCH_SIZE 12

/* Appends at most `most` characters, escaped for XML; the last is an ellipsis if the text has more.
 * It is valid UTF-8, but may contain U+FFFE and U+FFFF, which XML forbids. */
static void put_text(struct buffer *out, const char *text, size_t most)
{
    for (size_t length; *text && most > 0; text += length, most--) {
        for (length = 1; (text[length] & 0xc0) == 0x80;)
            length++;
        if (most == 1 && text[length])
            buffer_printf(out, "\u2026");
        else if (strchr("<>&", *text))
            buffer_printf(out, "&#%d;", *text);
        else if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0)
            buffer_append(out, "?", 1);
        else
            buffer_append(out, text, length);
    }
}

static struct color_text color_of_name(const char *name)
{
    struct color_text color;
    uint64_t hash = hash_bytes(name, strlen(name));
    snprintf(color.text, sizeof color.text, "#f5%02x%02x", (unsigned)(0xa0 + hash % 0x48),
             (unsigned)(0x68 + (hash >> 8) % 0x30));
    return color;
}

/* `change` is NULL without a baseline. */
static void put_box(struct buffer *out, const struct profile *profile, const char *name,
                    const struct call_node *node, const struct node_change *change, double x,
                    unsigned y, double width)
{
    size_t type = profile->default_type;
    buffer_printf(out, "<g data-value=\"%" PRId64 "\"><title>", node->total);
    put_text(out, name, SIZE_MAX);
    buffer_printf(out, ": %s (%.1f%%)",
                  describe_value(profile_type(profile, type), (double)node->total).text,
                  100 * width / WIDTH);
    if (change) {
        char *text = change_describe_node(profile_type(profile, type), *change);
        buffer_printf(out, "; %s", text);
        free(text);
    }
    buffer_printf(
        out, "</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>", x, y,
        width, ROW_HEIGHT, (change ? change_color(*change) : color_of_name(name)).text);
    if (width > 4 * CHARACTER_WIDTH) {
        buffer_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + 3, y + 13);
        put_text(out, name, (size_t)(width / CHARACTER_WIDTH) - 1);
        buffer_printf(out, "</text>");
    }
    buffer_printf(out, "</g>\n");
}

/* Returns the number of rows. */
static unsigned put_boxes(struct buffer *out, const struct profile *profile, unsigned top)
{
    struct call_tree tree = call_tree_build(profile, BY_FUNCTION);
    double all = (double)tree.nodes.items[0].total;
    double *next_x = xzalloc(tree.nodes.count, sizeof *next_x); /* for each node's next child */
    struct node_change *changes = change_of_nodes(&tree, profile, profile->default_type);
    unsigned rows = 1;
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        double x = next_x[node->parent], width = i == 0    ? WIDTH
                                                 : all > 0 ? WIDTH * (double)node->total / all
                                                           : 0;
        next_x[node->parent] += width;
        next_x[i] = x;
        if (width < NARROWEST)
            continue;
        put_box(out, profile, call_tree_name(&tree, node), node, changes ? &changes[i] : NULL, x,
                top + node->depth * ROW_HEIGHT, width);
        rows = (unsigned)max_u64(rows, node->depth + 1);
    }
    free(changes);
    free(next_x);
    call_tree_release(&tree);
    return rows;
}

/* Frees the text. */
static void put_remark(struct buffer *out, double x, unsigned y, char *text)
{
    buffer_printf(out, "<text x=\"%.0f\" y=\"%u\" font-family=\"sans-serif\" fill=\"#5c5c5c\">", x,
                  y + 8);
    put_text(out, text, SIZE_MAX);
    buffer_printf(out, "</text>\n");
    free(text);
}

/* Gives the change since the baseline and the key to its colours, and returns the y below them. */
static unsigned put_legend(struct buffer *out, const struct profile *profile, unsigned y)
{
    if (!profile_change(profile, profile->default_type))
        return y;
    char *total = describe_total_change(profile, profile->default_type);
    put_remark(
        out, 3, y,
        xformat("Change since %s: %s", profile_string(profile, profile->comparison->path), total));
    free(total);
    y += SUBTITLE_HEIGHT;
    double x = 3;
    for (size_t i = 0; i < CHANGE_LEGEND_SIZE; i++) {
        const struct change_legend_entry *entry = &CHANGE_LEGEND[i];
        buffer_printf(out, "<rect x=\"%.0f\" y=\"%u\" width=\"%d\" height=\"%d\" fill=\"%s\"/>", x,
                      y - 2, SWATCH_SIZE, SWATCH_SIZE, change_color(entry->example).text);
        put_remark(out, x + SWATCH_SIZE + 4, y, xstring(entry->text));
        x += 3 * SWATCH_SIZE + (double)strlen(entry->text) * (CHARACTER_WIDTH - 1);
    }
    return y + SUBTITLE_HEIGHT;
}

/* Gives the accounts of the largest processes and how many were merged. Returns the y below. */
static unsigned put_subtitle(struct buffer *out, const struct profile *profile)
{
    const struct profile_process *largest[ACCOUNTS_SHOWN];
    size_t count = describe_largest_accounts(profile, largest, ACCOUNTS_SHOWN);
    unsigned y = TITLE_HEIGHT;
    for (size_t i = 0; i < min_u64(count, ACCOUNTS_SHOWN); i++, y += SUBTITLE_HEIGHT)
        put_remark(out, 3, y, describe_account(&largest[i]->info));
    char *merging = describe_merging(profile);
    if (!merging)
        return y;
    put_remark(out, 3, y, merging);
    return y + SUBTITLE_HEIGHT;
}

int svg_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    struct buffer boxes = {0};
    unsigned top = put_legend(&boxes, profile, put_subtitle(&boxes, profile));
    unsigned height = top + put_boxes(&boxes, profile, top) * ROW_HEIGHT;
    size_t type = profile->default_type;
    char *total = describe_total(profile, type);
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %.0f %u\" "
                  "width=\"%.0f\" height=\"%u\" font-family=\"monospace\" font-size=\"12\">\n"
                  "<style>rect { stroke: white; stroke-width: .5 }</style>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n<text x=\"3\" y=\"20\" "
                  "font-size=\"15\">",
                  WIDTH, height, WIDTH, height);
    put_text(out, profile->processes.items[0].info.name, SIZE_MAX);
    buffer_printf(out, ": %s is %s</text>\n", profile_type(profile, type)->name, total);
    free(total);
    buffer_append(out, boxes.items, boxes.count);
    buffer_printf(out, "</svg>\n");
    VEC_FREE(&boxes);
    return 0;
}
