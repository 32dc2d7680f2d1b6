#include "output/formats/html/stacks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/hash.h"
#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/formats/function_table.h"
#include "output/site_names.h"
#include "output/sites.h"

/* Room for the longest number and a comma. */
#define NUMBER_SIZE 32

struct writer {
    struct buffer *out;
    const struct profile *profile;
    uint32_t *order; /* the indices of the samples, as they are written */
};

/* ---- Arrays of numbers */

static void open_array(struct buffer *out, const char *name)
{
    buffer_printf(out, "\"%s\":[", name);
}

/* Each value and each member is followed by a comma, which its closing bracket then replaces. */
static void close_with(struct buffer *out, const char *bracket)
{
    out->count -= out->items[out->count - 1] == ',';
    buffer_printf(out, "%s", bracket);
}

static void put_integer(struct buffer *out, int64_t number)
{
    char text[NUMBER_SIZE];
    buffer_append(out, text, (size_t)snprintf(text, sizeof text, "%" PRId64 ",", number));
}

static void put_real(struct buffer *out, double number)
{
    char text[NUMBER_SIZE];
    buffer_append(out, text,
                  (size_t)snprintf(text, sizeof text, "%.12g,", isfinite(number) ? number : 0));
}

/* ---- Stacks */

/* By the addresses from the root down, so that neighbours share most of their frames. */
static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const struct profile_stack *a = &profile->samples.items[first].stack,
                               *b = &profile->samples.items[second].stack;
    for (uint32_t up = 1; up <= a->depth && up <= b->depth; up++) {
        uint64_t at_a = profile_location(profile, a->locations[a->depth - up])->address,
                 at_b = profile_location(profile, b->locations[b->depth - up])->address;
        if (at_a != at_b)
            return at_a < at_b ? -1 : 1;
    }
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (first > second) - (first < second);
}

static uint32_t *order_samples(const struct profile *profile)
{
    uint32_t *order = xzalloc(profile->samples.count, sizeof *order);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        order[i] = i;
    qsort_r(order, profile->samples.count, sizeof *order, compare_stacks, (void *)profile);
    return order;
}

static const struct profile_sample *sample_at(const struct writer *writer, size_t row)
{
    return &writer->profile->samples.items[writer->order[row]];
}

/* Each stack is the number of frames that it shares with the one before, the number of its others,
 * and those. */
static void put_paths(const struct writer *writer, struct function_table *table)
{
    frame_path paths[2] = {0};
    open_array(writer->out, "paths");
    for (size_t row = 0; row < writer->profile->samples.count; row++) {
        frame_path *path = &paths[row % 2], *before = &paths[1 - row % 2];
        function_table_add_sample(table, writer->profile, sample_at(writer, row), path);
        size_t shared = frame_path_common_length(path, before);
        put_integer(writer->out, (int64_t)shared);
        put_integer(writer->out, (int64_t)(path->count - shared));
        for (size_t i = shared; i < path->count; i++)
            put_integer(writer->out, path->items[i]);
    }
    close_with(writer->out, "],");
    VEC_FREE(&paths[0]);
    VEC_FREE(&paths[1]);
}

/* A URL names a function by this key, which is the same in every profile of its program. */
static json_t *key_of(const struct profile *profile, const char *name,
                      const struct function_entry *function)
{
    char *identity = xformat(
        "%s\n%s\n%s\n%s\n%" PRIu32 " %" PRIu32, name, profile_string(profile, function->file),
        profile_string(profile, function->system_name), profile_string(profile, function->module),
        function->start_line, function->is_root);
    json_t *key = json_sprintf("%011" PRIx64, hash_bytes(identity, strlen(identity)) >> 20);
    free(identity);
    return key;
}

/* Each is a key, a name, a file, the first line in it, its origin, and whether it is a process. The
 * files and origins are numbers in `files`. */
static void add_functions(json_t *data, const struct profile *profile,
                          const struct function_table *table)
{
    json_t *functions = json_array(), *files = json_array();
    uint32_t *namesakes = function_table_count_namesakes(table);
    struct intern known = {0};
    for (uint32_t i = 0; i < table->functions.entries.count; i++) {
        const struct function_entry *function = function_table_function(table, i);
        const char *name = function_table_name(table, i);
        int file = (int)intern_add(&known, &function->file, sizeof function->file);
        string_id origin = function_table_origin(table, profile, i, namesakes);
        int place = (int)intern_add(&known, &origin, sizeof origin);
        json_array_append_new(
            functions, json_pack("[o, s, i, I, i, b]", key_of(profile, name, function), name, file,
                                 (json_int_t)function->start_line, place, function->is_root));
    }
    VEC_EACH (file, &known.entries)
        json_array_append_new(
            files, json_string(profile_string(profile, *(const string_id *)file->bytes)));
    intern_clear(&known);
    free(namesakes);
    json_object_set_new(data, "functions", functions);
    json_object_set_new(data, "files", files);
}

/* Each is a function and a line. */
static void put_frames(struct buffer *out, const struct function_table *table)
{
    open_array(out, "frames");
    for (uint32_t i = 0; i < table->frames.entries.count; i++) {
        put_integer(out, function_table_frame(table, i)->function);
        put_integer(out, function_table_frame(table, i)->line);
    }
    close_with(out, "],");
}

/* ---- Labels */

/* In an inspection, the holder takes the place of the call site. */
static char *site_of(const struct profile *profile, size_t sample)
{
    const struct profile_stack *stack = &profile->samples.items[sample].stack;
    return profile->run.is_inspection
               ? describe_function(profile, stack, (struct profile_call){stack->depth - 1, 0})
               : xstring(site_name_of(profile, sample));
}

static json_t *trends_of(const struct profile *profile, const uint32_t *site_by_sample)
{
    json_t *trends = json_array();
    VEC_EACH (trend, &profile->trends) {
        json_t *series = json_array();
        VEC_EACH (point, &trend->series)
            json_array_append_new(series,
                                  json_pack("[f, f]", (double)point->time / SECOND,
                                            isfinite(point->bytes) ? round(point->bytes) : 0));
        json_array_append_new(trends, json_pack("{s:I, s:s, s:s, s:o}", "site",
                                                (json_int_t)site_by_sample[trend->sample], "mark",
                                                trend_mark_name(trend->mark), "text",
                                                trend_describe(trend).text, "series", series));
    }
    return trends;
}

/* Each is a text, a holder or null, and whether it is suppressed. The suppressed samples of a site
 * are a site of their own. */
static void put_sites(const struct writer *writer, json_t *data)
{
    const struct profile *profile = writer->profile;
    struct intern known = {0};
    json_t *sites = json_array();
    uint32_t *by_sample = xzalloc(profile->samples.count, sizeof *by_sample);
    for (size_t i = 0; i < profile->samples.count; i++) {
        char *text = site_of(profile, i);
        bool is_suppressed = profile->samples.items[i].is_suppressed;
        by_sample[i] = (uint32_t)intern_add(&known, text, strlen(text) + is_suppressed);
        if (by_sample[i] == json_array_size(sites))
            json_array_append_new(
                sites, json_pack("[s, s?, b]", text, site_holder(profile, text), is_suppressed));
        free(text);
    }
    open_array(writer->out, "sites");
    for (size_t row = 0; row < profile->samples.count; row++)
        put_integer(writer->out, by_sample[writer->order[row]]);
    close_with(writer->out, "],");
    json_object_set_new(data, "sites", sites);
    json_object_set_new(data, "trends", trends_of(profile, by_sample));
    free(by_sample);
    intern_clear(&known);
}

static void put_threads(const struct writer *writer, json_t *data)
{
    struct intern known = {0};
    json_t *labels = json_array();
    open_array(writer->out, "threads");
    for (size_t row = 0; row < writer->profile->samples.count; row++) {
        string_id label = sample_at(writer, row)->thread;
        size_t number = intern_add(&known, &label, sizeof label);
        if (number == json_array_size(labels))
            json_array_append_new(labels, json_string(profile_string(writer->profile, label)));
        put_integer(writer->out, (int64_t)number);
    }
    close_with(writer->out, "],");
    json_object_set_new(data, "threads", labels);
    intern_clear(&known);
}

static void put_processes(const struct writer *writer)
{
    open_array(writer->out, "processes");
    for (size_t row = 0; row < writer->profile->samples.count; row++)
        put_integer(writer->out, sample_at(writer, row)->process);
    close_with(writer->out, "],");
}

/* ---- Values */

static bool has_errors(const struct profile *profile, size_t type)
{
    VEC_EACH (sample, &profile->samples) {
        struct estimate estimate = profile_sample_estimate(sample, type);
        if (estimate.variance != 0 || estimate.seen != estimate.value)
            return !profile_type_is_walked(profile, type);
    }
    return false;
}

/* `errors` has a variance and what was seen for each sample. `changes` has the value before, the
 * value now and whether they are proven to differ for each node of the comparison. */
static void put_type(const struct writer *writer, size_t type)
{
    const struct profile *profile = writer->profile;
    struct buffer *out = writer->out;
    buffer_printf(out, "{");
    open_array(out, "values");
    for (size_t row = 0; row < profile->samples.count; row++)
        put_integer(out, sample_at(writer, row)->values[type].value);
    close_with(out, "],");
    if (has_errors(profile, type)) {
        open_array(out, "errors");
        for (size_t row = 0; row < profile->samples.count; row++) {
            put_real(out, sample_at(writer, row)->values[type].variance);
            put_real(out, sample_at(writer, row)->values[type].seen);
        }
        close_with(out, "],");
    }
    const struct node_change *changes = profile_node_changes(profile, type);
    if (changes) {
        open_array(out, "changes");
        for (size_t node = 0; node < profile->comparison->parents.count; node++) {
            struct node_change change = changes[node];
            put_integer(out, change.before);
            put_integer(out, change.after);
            put_integer(out, change.is_proven);
        }
        close_with(out, "],");
    }
    close_with(out, "},");
}

/* The comparison's own tree, and the node in it of each sample. */
static void put_compared_nodes(const struct writer *writer)
{
    const struct comparison *comparison = writer->profile->comparison;
    if (!comparison || comparison->leaves.count != writer->profile->samples.count)
        return;
    open_array(writer->out, "comparedParents");
    VEC_EACH (parent, &comparison->parents)
        put_integer(writer->out, *parent);
    close_with(writer->out, "],");
    open_array(writer->out, "comparedLeaves");
    for (size_t row = 0; row < comparison->leaves.count; row++)
        put_integer(writer->out, comparison->leaves.items[writer->order[row]]);
    close_with(writer->out, "],");
}

void page_put_stacks(struct buffer *out, json_t *data, const struct profile *profile)
{
    struct writer writer = {out, profile, order_samples(profile)};
    struct function_table table = {0};
    buffer_printf(out, "{");
    put_paths(&writer, &table);
    put_frames(out, &table);
    add_functions(data, profile, &table);
    function_table_release(&table);
    put_sites(&writer, data);
    put_threads(&writer, data);
    put_processes(&writer);
    put_compared_nodes(&writer);
    open_array(out, "types");
    for (size_t type = 0; type < profile->types.count; type++)
        put_type(&writer, type);
    close_with(out, "]}\n");
    free(writer.order);
}
