/* A self-contained HTML page: the files of page/, and the profile as JSON. */
#include "output/describe.h"
#include "output/describe_account.h"
#include "output/describe_comparison.h"
#include "output/formats/call_tree.h"
#include "output/formats/change_colors.h"
#include "output/formats/formats.h"
#include "output/formats/json.h"
#include "output/inspection_report.h"

#define ACCOUNTS_SHOWN 3
#define CHANGES_SHOWN 5

extern const char PAGE_HTML[], PAGE_STYLE[], PAGE_SCRIPT[];

/* By type, and within that by node: its colour, its values before and after, and whether they are
 * proven to differ. A node that has not changed has 0. */
static json_t *changes_of(const struct call_tree *tree, const struct profile *profile)
{
    json_t *by_type = json_object();
    for (size_t type = 0; type < profile->types.count; type++) {
        struct node_change *changes = change_of_nodes(tree, profile, type);
        if (!changes)
            continue;
        json_t *by_node = json_array();
        for (size_t node = 0; node < tree->nodes.count; node++) {
            struct node_change change = changes[node];
            json_array_append_new(by_node,
                                  change.before == change.after
                                      ? json_integer(0)
                                      : json_pack("[s, I, I, b]", change_color(change).text,
                                                  (json_int_t)change.before,
                                                  (json_int_t)change.after, change.is_proven));
        }
        json_object_set_new(by_type, profile_type(profile, type)->name, by_node);
        free(changes);
    }
    return by_type;
}

static json_t *legend_of(const struct profile *profile)
{
    json_t *legend = json_array();
    for (size_t i = 0; profile->comparison && i < CHANGE_LEGEND_SIZE; i++)
        json_array_append_new(legend, json_pack("[s, s]", CHANGE_LEGEND[i].text,
                                                change_color(CHANGE_LEGEND[i].example).text));
    return legend;
}

static json_t *tree_of(const struct profile *profile)
{
    struct call_tree tree = call_tree_build(profile);
    json_t *names = json_array(), *parents = json_array(), *name_of = json_array(),
           *selves = json_object();
    VEC_EACH (name, &tree.names.entries)
        json_array_append_new(names, json_string(name->bytes));
    VEC_EACH (node, &tree.nodes) {
        json_array_append_new(parents, json_integer(node->parent));
        json_array_append_new(name_of, json_integer(node->name));
    }
    /* Most nodes have no value of their own, so each type lists pairs of a node and its value. */
    for (size_t type = 0; type < profile->types.count; type++) {
        json_t *pairs = json_array();
        call_tree_set_type(&tree, profile, type);
        VEC_EACH (node, &tree.nodes) {
            if (!node->self)
                continue;
            json_array_append_new(pairs, json_integer(node - tree.nodes.items));
            json_array_append_new(pairs, json_integer(node->self));
        }
        json_object_set_new(selves, profile_type(profile, type)->name, pairs);
    }
    json_t *changes = changes_of(&tree, profile);
    call_tree_release(&tree);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:s}", "names", names, "parents", parents,
                     "nameOf", name_of, "selves", selves, "changes", changes, "legend",
                     legend_of(profile), "unchanged", change_color((struct node_change){0}).text);
}

/* The text above the flame graph. */
static json_t *overview_of(const struct profile *profile)
{
    struct buffer text = {0};
    const struct profile_process *largest[ACCOUNTS_SHOWN];
    size_t count = describe_largest_accounts(profile, largest, ACCOUNTS_SHOWN);
    for (size_t i = 0; i < min_u64(count, ACCOUNTS_SHOWN); i++)
        inspection_report_put_answer(&text, &largest[i]->info);
    describe_suppressions(&text, profile);
    describe_comparison(&text, profile, CHANGES_SHOWN);
    buffer_append(&text, "", 1);
    json_t *overview = json_string((const char *)text.items);
    VEC_FREE(&text);
    return overview;
}

static json_t *data_of(const struct profile *profile)
{
    json_t *units = json_object(), *points = json_array(), *comments = json_array(),
           *verdicts = json_array(), *headlines = json_object();
    VEC_EACH (type, &profile->types)
        json_object_set_new(units, type->name, json_string(type->unit));
    for (size_t type = 0; type < profile->types.count; type++) {
        char *text = describe_total(profile, type);
        json_object_set_new(headlines, profile_type(profile, type)->name, json_string(text));
        free(text);
    }
    VEC_EACH (point, &profile->run.timeline)
        json_array_append_new(points, json_pack("[f, I, I]", (double)point->time / 1e9,
                                                (json_int_t)point->live_bytes,
                                                (json_int_t)point->anonymous_rss));
    VEC_EACH (comment, &profile->comments)
        json_array_append_new(comments, json_string(profile_string(profile, *comment)));
    VEC_EACH (verdict, &profile->verdicts) {
        char *text = describe_verdict(profile, verdict);
        json_array_append_new(verdicts, json_string(text));
        free(text);
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "report",
                     json_report(profile), "tree", tree_of(profile), "units", units, "timeline",
                     points, "comments", comments, "verdicts", verdicts, "headlines", headlines,
                     "overview", overview_of(profile), "isInspection", profile->run.is_inspection);
}

int html_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    struct buffer data = {0};
    int result = json_append(&data, data_of(profile), JSON_COMPACT, why);
    buffer_printf(out, "%s<style>\n%s</style>\n<script type=\"application/json\" id=\"data\">\n",
                  PAGE_HTML, PAGE_STYLE);
    /* Escape each '<', which could end the script element. In JSON it occurs only inside
     * strings. */
    VEC_EACH (byte, &data)
        *byte == '<' ? buffer_printf(out, "\\u003c") : buffer_append(out, byte, 1);
    buffer_printf(out, "</script>\n<script>\n%s</script>\n", PAGE_SCRIPT);
    VEC_FREE(&data);
    return result;
}
