/* A flame graph with no script: callers above, and each box as wide as its share. */
#include <inttypes.h>

#include "base/hash.h"
#include "output/describe.h"
#include "output/describe_account.h"
#include "output/formats/call_tree.h"
#include "output/formats/formats.h"

#define WIDTH 1200.0
#define NARROWEST 0.5
#define ROW_HEIGHT 18
#define TITLE_HEIGHT 30
#define SUBTITLE_HEIGHT 16
#define CHARACTER_WIDTH 7.3
#define ACCOUNTS_SHOWN 3

/* Appends at most `most` characters, escaped for XML. The text is valid UTF-8, but may contain
 * U+FFFE and U+FFFF, which XML forbids. */
static void put_text(struct buffer *out, const char *text, size_t most)
{
    for (size_t length; *text && most > 0; text += length, most--) {
        for (length = 1; (text[length] & 0xc0) == 0x80;)
            length++;
        if (strchr("<>&", *text))
            buffer_printf(out, "&#%d;", *text);
        else if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0)
            buffer_append(out, "?", 1);
        else
            buffer_append(out, text, length);
    }
}

static void put_box(struct buffer *out, const struct profile *profile, const char *name,
                    const struct call_node *node, double x, unsigned y, double width)
{
    size_t type = profile->default_type;
    uint64_t hash = hash_bytes(name, strlen(name));
    buffer_printf(out, "<g data-value=\"%" PRId64 "\"><title>", node->total);
    put_text(out, name, SIZE_MAX);
    buffer_printf(out,
                  ": %s (%.1f%%)</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" "
                  "fill=\"#f5%02x%02x\"/>",
                  describe_value(profile_type(profile, type), (double)node->total).text,
                  100 * width / WIDTH, x, y, width, ROW_HEIGHT, (unsigned)(0xa0 + hash % 0x48),
                  (unsigned)(0x68 + (hash >> 8) % 0x30));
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
    struct call_tree tree = call_tree_build(profile);
    double all = (double)tree.nodes.items[0].total;
    double *next_x = xzalloc(tree.nodes.count, sizeof *next_x); /* for each node's next child */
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
        put_box(out, profile, call_tree_name(&tree, node), node, x, top + node->depth * ROW_HEIGHT,
                width);
        rows = (unsigned)max_u64(rows, node->depth + 1);
    }
    free(next_x);
    call_tree_release(&tree);
    return rows;
}

/* Gives the accounts of the largest processes, and returns the y below them. */
static unsigned put_subtitle(struct buffer *out, const struct profile *profile)
{
    const struct profile_process *largest[ACCOUNTS_SHOWN];
    size_t count = describe_largest_accounts(profile, largest, ACCOUNTS_SHOWN);
    unsigned y = TITLE_HEIGHT;
    for (size_t i = 0; i < min_u64(count, ACCOUNTS_SHOWN); i++, y += SUBTITLE_HEIGHT) {
        char *text = describe_account(&largest[i]->info);
        buffer_printf(out, "<text x=\"3\" y=\"%u\" font-family=\"sans-serif\" fill=\"#5c5c5c\">",
                      y + 8);
        put_text(out, text, SIZE_MAX);
        buffer_printf(out, "</text>\n");
        free(text);
    }
    return y;
}

int svg_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    struct buffer boxes = {0};
    unsigned top = put_subtitle(&boxes, profile);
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
