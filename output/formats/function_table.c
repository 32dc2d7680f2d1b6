#include "output/formats/function_table.h"

#include <inttypes.h>

#include "output/describe.h"

static uint32_t add_frame(struct function_table *table, const char *name,
                          struct function_entry function, uint32_t line)
{
    if (table->is_by_name)
        function = (struct function_entry){0};
    function.name = (uint32_t)intern_add(&table->names, name, strlen(name));
    struct frame_entry frame = {(uint32_t)intern_add(&table->functions, &function, sizeof function),
                                line};
    return (uint32_t)intern_add(&table->frames, &frame, sizeof frame);
}

static uint32_t add_new_call(struct function_table *table, const struct profile *profile,
                             const struct profile_stack *stack, struct profile_call call)
{
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    struct function_entry entry = {0};
    uint32_t line = 0;
    if (location->line_count) {
        const struct profile_function *function =
            profile_function(profile, location->lines[call.line].function);
        line = function->file ? location->lines[call.line].line : 0;
        entry = (struct function_entry){.file = function->file, .start_line = function->start_line};
        /* GCC may give a lambda neither a first line nor a symbol, so each of its lines is one. */
        if (!function->start_line &&
            strcmp(profile_string(profile, function->system_name), "operator()") == 0)
            entry.start_line = line;
        if (!entry.start_line)
            entry.system_name = function->system_name;
        if (!function->file && location->mapping)
            entry.module = profile_mapping(profile, location->mapping)->file;
    }
    char *name = describe_function(profile, stack, call);
    uint32_t frame = add_frame(table, name, entry, line);
    free(name);
    return frame;
}

static uint32_t add_call(struct function_table *table, const struct profile *profile,
                         const struct profile_stack *stack, struct profile_call call)
{
    table->frame_by_call.value_size = sizeof(uint32_t);
    uint32_t *known =
        map_insert(&table->frame_by_call, (uint64_t)stack->locations[call.frame] << 32 | call.line);
    if (!*known)
        *known = add_new_call(table, profile, stack, call) + 1;
    return *known - 1;
}

uint32_t function_table_add_root(struct function_table *table, const char *name)
{
    return add_frame(table, name, (struct function_entry){.is_root = true}, 0);
}

size_t frame_path_common_length(const frame_path *a, const frame_path *b)
{
    size_t length = 0;
    while (length < a->count && length < b->count && a->items[length] == b->items[length])
        length++;
    return length;
}

void function_table_add_sample(struct function_table *table, const struct profile *profile,
                               const struct profile_sample *sample, frame_path *path)
{
    path->count = 0;
    STACK_EACH_CALL (call, profile, &sample->stack)
        VEC_PUSH(path, add_call(table, profile, &sample->stack, call));
    if (profile->processes.count > 1)
        VEC_PUSH(path, function_table_add_root(
                           table, profile->processes.items[sample->process].info.name));
    for (size_t low = 0, high = path->count; low + 1 < high; low++, high--) {
        uint32_t frame = path->items[low];
        path->items[low] = path->items[high - 1];
        path->items[high - 1] = frame;
    }
}

uint32_t *function_table_count_namesakes(const struct function_table *table)
{
    uint32_t *counts = xzalloc(table->names.entries.count, sizeof *counts);
    for (uint32_t i = 0; i < table->functions.entries.count; i++)
        counts[function_table_function(table, i)->name] +=
            !function_table_function(table, i)->is_root;
    return counts;
}

string_id function_table_origin(const struct function_table *table, const struct profile *profile,
                                uint32_t function, const uint32_t *namesakes)
{
    const struct function_entry *entry = function_table_function(table, function);
    bool tells_more = entry->system_name && strcmp(profile_string(profile, entry->system_name),
                                                   function_table_name(table, function)) != 0;
    return namesakes[entry->name] > 1 && tells_more ? entry->system_name : entry->module;
}

static char *label_of(const struct function_table *table, const struct profile *profile,
                      uint32_t function, const uint32_t *namesakes)
{
    const struct function_entry *entry = function_table_function(table, function);
    const char *name = function_table_name(table, function),
               *place =
                   entry->file
                       ? profile_string(profile, entry->file)
                       : basename(profile_string(
                             profile, function_table_origin(table, profile, function, namesakes)));
    if (namesakes[entry->name] < 2 || !place[0])
        return xstring(name);
    return entry->start_line ? xformat("%s (%s:%" PRIu32 ")", name, place, entry->start_line)
                             : xformat("%s (%s)", name, place);
}

char **function_table_labels(const struct function_table *table, const struct profile *profile)
{
    uint32_t *namesakes = function_table_count_namesakes(table);
    char **labels = xzalloc(table->functions.entries.count, sizeof(char *));
    for (uint32_t i = 0; i < table->functions.entries.count; i++)
        labels[i] = label_of(table, profile, i, namesakes);
    free(namesakes);
    return labels;
}

void function_table_release(struct function_table *table)
{
    intern_clear(&table->names);
    intern_clear(&table->functions);
    intern_clear(&table->frames);
    map_clear(&table->frame_by_call);
}
