#include "output/formats/pprof/tables.h"

#include <inttypes.h>

/* The memory that one entry of a table takes in a profile, with its share of the indexes and their
 * spare room. */
#define ENTRY_COST 192

/* What a report adds to the names of a call. */
#define CALL_TEXT_SIZE 512

static int read_strings(struct reading *reading, const Pprof__Profile *file)
{
    reading->strings = xzalloc(file->n_string_table, sizeof *reading->strings);
    for (; reading->string_count < file->n_string_table; reading->string_count++) {
        const char *text = file->string_table[reading->string_count];
        int result = reading_take_memory(reading, ENTRY_COST + strlen(text));
        if (result < 0)
            return result;
        reading->strings[reading->string_count] = profile_add_string(reading->profile, text);
    }
    return 0;
}

static int add_id(struct reading *reading, struct map *ids, const char *noun, uint64_t id,
                  size_t ours)
{
    if (!id || map_find(ids, id))
        return reading_refuse_damaged(reading, "a %s cannot have the id %" PRIu64, noun, id);
    *(uint32_t *)map_insert(ids, id) = (uint32_t)ours;
    return reading_take_memory(reading, ENTRY_COST);
}

static int read_mapping(struct reading *reading, const Pprof__Mapping *stored, bool has_facts)
{
    struct profile_mapping *mapping = VEC_PUSH(
        &reading->profile->mappings,
        {
            .code = {stored->memory_start, stored->memory_limit},
            .file_offset = stored->file_offset,
            .has_functions = stored->has_functions,
            .has_lines = stored->has_line_numbers,
            .has_debug_info = has_facts ? stored->has_debug_info : stored->has_line_numbers,
            .link_address = stored->link_address,
        });
    int result = reading_find_string(reading, stored->filename, &mapping->file);
    if (result == 0)
        result = reading_find_string(reading, stored->build_id, &mapping->build_id);
    return result < 0 ? result
                      : add_id(reading, &reading->mappings, "mapping", stored->id,
                               reading->profile->mappings.count);
}

static uint32_t line_number(int64_t stored)
{
    return stored > 0 && stored <= UINT32_MAX ? (uint32_t)stored : 0;
}

static int read_function(struct reading *reading, const Pprof__Function *stored)
{
    struct profile_function function = {.start_line = line_number(stored->start_line)};
    int result = reading_find_string(reading, stored->name, &function.name);
    if (result == 0)
        result = reading_find_string(reading, stored->system_name, &function.system_name);
    if (result == 0)
        result = reading_find_string(reading, stored->filename, &function.file);
    if (result < 0)
        return result;
    function.name = function.name ? function.name : function.system_name;
    return add_id(reading, &reading->functions, "function", stored->id,
                  profile_add_function(reading->profile, function));
}

static uint64_t size_of(const struct profile *profile, string_id id)
{
    return profile->strings.entries.items[id].size;
}

static uint64_t text_size_of(const struct profile *profile, const struct profile_location *location)
{
    uint64_t each = CALL_TEXT_SIZE;
    if (location->mapping)
        each += size_of(profile, profile_mapping(profile, location->mapping)->file);
    uint64_t size = location->line_count ? 0 : each;
    for (size_t i = 0; i < location->line_count; i++) {
        const struct profile_function *function =
            profile_function(profile, location->lines[i].function);
        size += each + size_of(profile, function->name) + size_of(profile, function->file);
    }
    return size;
}

static int read_lines(struct reading *reading, const Pprof__Location *stored,
                      struct profile_location *location)
{
    int result = reading_take_memory(reading, stored->n_line * sizeof *location->lines);
    if (result < 0)
        return result;
    location->lines = xzalloc(stored->n_line, sizeof *location->lines);
    for (size_t i = 0; i < stored->n_line && result == 0; i++) {
        if (!stored->line[i]->function_id) /* some writers give a nameless address such a line */
            continue;
        struct profile_line *line = &location->lines[location->line_count++];
        line->line = line_number(stored->line[i]->line);
        result = reading_find_id(reading, &reading->functions, "function",
                                 stored->line[i]->function_id, &line->function);
    }
    return result;
}

static int read_location(struct reading *reading, const Pprof__Location *stored)
{
    struct profile *profile = reading->profile;
    struct profile_location *location =
        VEC_PUSH(&profile->locations, {stored->address, .is_synthetic = stored->is_synthetic});
    int result = read_lines(reading, stored, location);
    if (result == 0 && stored->mapping_id)
        result = reading_find_id(reading, &reading->mappings, "mapping", stored->mapping_id,
                                 &location->mapping);
    if (result < 0)
        return result;
    if (location->is_synthetic && !location->line_count)
        return reading_refuse_damaged(reading, "a synthetic frame has no name");
    reading->text_sizes[profile->locations.count - 1] = text_size_of(profile, location);
    return add_id(reading, &reading->locations, "location", stored->id, profile->locations.count);
}

int pprof_tables_read(struct reading *reading, const Pprof__Profile *file)
{
    reading->mappings = reading->functions = reading->locations = MAP_OF(uint32_t);
    reading->text_sizes = xzalloc(file->n_location, sizeof *reading->text_sizes);
    int result = read_strings(reading, file);
    for (size_t i = 0; i < file->n_mapping && result == 0; i++)
        result = read_mapping(reading, file->mapping[i], file->facts != NULL);
    for (size_t i = 0; i < file->n_function && result == 0; i++)
        result = read_function(reading, file->function[i]);
    for (size_t i = 0; i < file->n_location && result == 0; i++)
        result = read_location(reading, file->location[i]);
    return result;
}
