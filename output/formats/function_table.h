/* Numbers the functions of a profile's stacks, and the lines in them. Two functions of one name
 * differ in their source file or their first line; or, without debug information, in their symbol
 * or their module. */
#pragma once

#include "output/profile.h"

struct function_entry {
    uint32_t name; /* a number in the table's `names` */
    string_id file;
    uint32_t start_line;
    string_id system_name, module; /* each is 0 unless it takes that to tell functions apart */
    uint32_t is_root;              /* it stands for the processes of one name, or for all */
};

struct frame_entry {
    uint32_t function, line;
};

/* All zeros is an empty table. */
struct function_table {
    bool is_by_name; /* functions of one name count as one */
    struct intern names, functions, frames;
    struct map frame_by_call;
};

/* Gives the number of its frame. */
uint32_t function_table_add_root(struct function_table *table, const char *name);

typedef VEC(uint32_t) frame_path;

/* How many items the two have in common, from their start. */
size_t frame_path_common_length(const frame_path *a, const frame_path *b);

/* Replaces the path with the sample's frames, from the outermost to its call site. With several
 * processes, it starts with the name of the sample's. */
void function_table_add_sample(struct function_table *table, const struct profile *profile,
                               const struct profile_sample *sample, frame_path *path);

/* By name: how many functions have it. The caller frees the array. */
uint32_t *function_table_count_namesakes(const struct function_table *table);

/* What stands for the place of a function with no source file: its module, or its symbol if that
 * tells it from a namesake. It may be 0. */
string_id function_table_origin(const struct function_table *table, const struct profile *profile,
                                uint32_t function, const uint32_t *namesakes);

/* By function: its name, followed by its place if another has that name too. The caller frees the
 * array and its texts. */
char **function_table_labels(const struct function_table *table, const struct profile *profile);

void function_table_release(struct function_table *table);

static inline const struct frame_entry *function_table_frame(const struct function_table *table,
                                                             uint32_t frame)
{
    return table->frames.entries.items[frame].bytes;
}

static inline const struct function_entry *
function_table_function(const struct function_table *table, uint32_t function)
{
    return table->functions.entries.items[function].bytes;
}

static inline const char *function_table_name(const struct function_table *table, uint32_t function)
{
    return table->names.entries.items[function_table_function(table, function)->name].bytes;
}
