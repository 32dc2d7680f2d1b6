#include "report/location_table.h"

#include "base/buffer.h"

void location_table_release(struct location_table *table)
{
    intern_clear(&table->mappings);
    intern_clear(&table->locations);
}

struct location_source location_source_open(struct location_table *table,
                                            const struct profile *profile)
{
    return (struct location_source){table, profile,
                                    xzalloc(profile->mappings.count + 1, sizeof(uint32_t)),
                                    xzalloc(profile->locations.count + 1, sizeof(uint32_t))};
}

void location_source_close(struct location_source *source)
{
    free(source->mappings);
    free(source->locations);
}

string_id location_source_string(const struct location_source *source, string_id id)
{
    return id ? profile_add_string(source->table->profile, profile_string(source->profile, id)) : 0;
}

/* The id of a key among `count` items, of which the last ones are those of the `known` keys. It is
 * `count` + 1 if the key is new. */
static uint32_t id_of(struct intern *known, size_t count, const void *key, size_t size)
{
    size_t others = count - known->entries.count;
    return (uint32_t)(others + intern_add(known, key, size) + 1);
}

uint32_t location_source_mapping(struct location_source *source, uint32_t id)
{
    if (!id || source->mappings[id])
        return source->mappings[id];
    struct location_table *table = source->table;
    struct profile *to = table->profile;
    struct profile_mapping mapping = *profile_mapping(source->profile, id);
    mapping.file = location_source_string(source, mapping.file);
    mapping.build_id = location_source_string(source, mapping.build_id);
    const uint64_t key[] = {table->ignores_load_addresses ? 0 : mapping.code.start,
                            range_size(mapping.code), mapping.file_offset, mapping.file,
                            mapping.build_id};
    uint32_t copy = id_of(&table->mappings, to->mappings.count, key, sizeof key);
    if (copy > to->mappings.count)
        VEC_PUSH(&to->mappings, mapping);
    struct profile_mapping *kept = &to->mappings.items[copy - 1];
    kept->has_functions &= mapping.has_functions;
    kept->has_lines &= mapping.has_lines;
    kept->has_debug_info &= mapping.has_debug_info;
    return source->mappings[id] = copy;
}

static uint32_t copy_function(const struct location_source *source, uint32_t id)
{
    struct profile_function function = *profile_function(source->profile, id);
    function.name = location_source_string(source, function.name);
    function.system_name = location_source_string(source, function.system_name);
    function.file = location_source_string(source, function.file);
    return profile_add_function(source->table->profile, function);
}

static struct profile_location copy_location(struct location_source *source, uint32_t id)
{
    const struct profile_location *original = profile_location(source->profile, id);
    struct profile_location copy = *original;
    copy.mapping = location_source_mapping(source, original->mapping);
    if (copy.mapping)
        copy.address += profile_mapping(source->table->profile, copy.mapping)->code.start -
                        profile_mapping(source->profile, original->mapping)->code.start;
    copy.lines = xzalloc(copy.line_count, sizeof *copy.lines);
    for (size_t i = 0; i < copy.line_count; i++)
        copy.lines[i] = (struct profile_line){copy_function(source, original->lines[i].function),
                                              original->lines[i].line};
    return copy;
}

uint32_t location_source_location(struct location_source *source, uint32_t id)
{
    if (source->locations[id])
        return source->locations[id];
    struct location_table *table = source->table;
    struct profile *to = table->profile;
    struct profile_location location = copy_location(source, id);
    bool is_by_name = table->ignores_load_addresses && !location.mapping;
    const uint64_t place[] = {is_by_name ? 0 : location.address, location.mapping,
                              location.is_synthetic};
    struct buffer key = {0};
    buffer_append(&key, place, sizeof place);
    buffer_append(&key, location.lines, location.line_count * sizeof *location.lines);
    uint32_t copy = id_of(&table->locations, to->locations.count, key.items, key.count);
    VEC_FREE(&key);
    if (copy > to->locations.count)
        VEC_PUSH(&to->locations, location);
    else
        free(location.lines);
    return source->locations[id] = copy;
}
