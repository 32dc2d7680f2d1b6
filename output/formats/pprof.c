#include "output/formats/formats.h"

#include <errno.h>
#include <limits.h>
#include <zlib.h>

#include "output/formats/protobuf.h"

/* The field numbers of profile.proto, in github.com/google/pprof. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_DROP_FRAMES = 7,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_STR = 2,
    LABEL_NUM = 3,

    MAPPING_ID = 1,
    MAPPING_MEMORY_START = 2,
    MAPPING_MEMORY_LIMIT = 3,
    MAPPING_FILE_OFFSET = 4,
    MAPPING_FILENAME = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILENAMES = 8,
    MAPPING_HAS_LINE_NUMBERS = 9,
    MAPPING_HAS_INLINE_FRAMES = 10,

    LOCATION_ID = 1,
    LOCATION_MAPPING_ID = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION_ID = 1,
    LINE_LINE = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILENAME = 4,
    FUNCTION_START_LINE = 5,
};

/* The file's string table is the profile's strings, followed by any others that the file needs. */
struct string_table {
    const struct intern *of_profile;
    struct intern others;
};

static uint64_t string_index(struct string_table *strings, const char *text)
{
    size_t index;
    if (intern_find(strings->of_profile, text, strlen(text), &index))
        return index;
    return strings->of_profile->entries.count + intern_add(&strings->others, text, strlen(text));
}

static void put_strings(struct buffer *out, const struct intern *strings)
{
    VEC_EACH (string, &strings->entries)
        protobuf_bytes(out, PROFILE_STRING_TABLE, string->bytes, string->size);
}

static void put_type(struct buffer *out, struct string_table *strings, unsigned field,
                     const char *name, const char *unit)
{
    size_t start = protobuf_begin(out, field);
    protobuf_integer(out, VALUE_TYPE_TYPE, string_index(strings, name));
    protobuf_integer(out, VALUE_TYPE_UNIT, string_index(strings, unit));
    protobuf_end(out, start);
}

/* A numeric label has no unit, as in Go's profiles; otherwise the two would not merge. */
static void put_label(struct buffer *out, struct string_table *strings, const char *key,
                      unsigned field, uint64_t value)
{
    size_t label = protobuf_begin(out, SAMPLE_LABEL);
    protobuf_integer(out, LABEL_KEY, string_index(strings, key));
    protobuf_integer(out, field, value);
    protobuf_end(out, label);
}

static void put_sample(struct buffer *out, struct string_table *strings,
                       const struct profile *profile, const struct profile_sample *sample)
{
    size_t start = protobuf_begin(out, PROFILE_SAMPLE);
    size_t list = protobuf_begin(out, SAMPLE_LOCATION_ID);
    for (size_t i = 0; i < sample->stack.depth; i++)
        protobuf_varint(out, sample->stack.locations[i]);
    protobuf_end(out, list);

    list = protobuf_begin(out, SAMPLE_VALUE);
    for (size_t type = 0; type < profile->types.count; type++) {
        if (profile_type(profile, type)->in_pprof)
            protobuf_varint(out, (uint64_t)sample->values[type].value);
    }
    protobuf_end(out, list);

    if (sample->block_size)
        put_label(out, strings, "bytes", LABEL_NUM, (uint64_t)sample->block_size);
    if (sample->thread)
        put_label(out, strings, "thread", LABEL_STR, sample->thread);
    if (profile->processes.count > 1) {
        const struct process_info *process = &profile->processes.items[sample->process].info;
        put_label(out, strings, "pid", LABEL_NUM, (uint64_t)process->pid);
        put_label(out, strings, "process", LABEL_STR, string_index(strings, process->name));
    }
    protobuf_end(out, start);
}

static void put_mapping(struct buffer *out, uint32_t id, const struct profile_mapping *mapping)
{
    size_t start = protobuf_begin(out, PROFILE_MAPPING);
    protobuf_integer(out, MAPPING_ID, id);
    protobuf_integer(out, MAPPING_MEMORY_START, mapping->code.start);
    protobuf_integer(out, MAPPING_MEMORY_LIMIT, mapping->code.end);
    protobuf_integer(out, MAPPING_FILE_OFFSET, mapping->file_offset);
    protobuf_integer(out, MAPPING_FILENAME, mapping->file);
    protobuf_integer(out, MAPPING_BUILD_ID, mapping->build_id);
    protobuf_integer(out, MAPPING_HAS_FUNCTIONS, mapping->has_functions);
    protobuf_integer(out, MAPPING_HAS_FILENAMES, mapping->has_lines);
    protobuf_integer(out, MAPPING_HAS_LINE_NUMBERS, mapping->has_lines);
    protobuf_integer(out, MAPPING_HAS_INLINE_FRAMES, mapping->has_lines);
    protobuf_end(out, start);
}

static void put_location(struct buffer *out, uint32_t id, const struct profile_location *location)
{
    size_t start = protobuf_begin(out, PROFILE_LOCATION);
    protobuf_integer(out, LOCATION_ID, id);
    protobuf_integer(out, LOCATION_MAPPING_ID, location->mapping);
    protobuf_integer(out, LOCATION_ADDRESS, location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        size_t line = protobuf_begin(out, LOCATION_LINE);
        protobuf_integer(out, LINE_FUNCTION_ID, location->lines[i].function);
        protobuf_integer(out, LINE_LINE, location->lines[i].line);
        protobuf_end(out, line);
    }
    protobuf_end(out, start);
}

static void put_function(struct buffer *out, uint32_t id, const struct profile_function *function)
{
    size_t start = protobuf_begin(out, PROFILE_FUNCTION);
    protobuf_integer(out, FUNCTION_ID, id);
    protobuf_integer(out, FUNCTION_NAME, function->name);
    protobuf_integer(out, FUNCTION_SYSTEM_NAME, function->system_name);
    protobuf_integer(out, FUNCTION_FILENAME, function->file);
    protobuf_integer(out, FUNCTION_START_LINE, function->start_line);
    protobuf_end(out, start);
}

static void put_profile(struct buffer *out, const struct profile *profile)
{
    struct string_table strings = {.of_profile = &profile->strings};
    uint64_t default_type = 0;
    for (size_t i = 0; i < profile->types.count; i++) {
        const struct sample_type *type = profile_type(profile, i);
        if (type->in_pprof)
            put_type(out, &strings, PROFILE_SAMPLE_TYPE, type->name, type->unit);
        if (i == profile->default_type)
            default_type = string_index(&strings, type->name);
    }
    size_t resident = profile_find_type(profile, RESIDENT_SPACE);
    bool has_mappings = resident != NO_TYPE && profile_type(profile, resident)->in_pprof;
    VEC_EACH (sample, &profile->samples) {
        if (has_mappings || !sample->is_mapping)
            put_sample(out, &strings, profile, sample);
    }
    for (uint32_t id = 1; id <= profile->mappings.count; id++)
        put_mapping(out, id, profile_mapping(profile, id));
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        put_location(out, id, profile_location(profile, id));
    for (uint32_t id = 1; id <= profile->functions.entries.count; id++)
        put_function(out, id, profile_function(profile, id));
    protobuf_integer(out, PROFILE_DROP_FRAMES, profile->drop_frames);
    protobuf_integer(out, PROFILE_TIME_NANOS, profile->run.started);
    /* Parca treats any profile with a duration as a delta profile, so only differences have one. */
    protobuf_integer(out, PROFILE_DURATION_NANOS, profile->difference_over);
    put_type(out, &strings, PROFILE_PERIOD_TYPE, "space", UNIT_BYTES);
    protobuf_integer(out, PROFILE_PERIOD,
                     sampling_coarsest_rate(&profile->sampling, SAMPLE_CUMULATIVE));
    VEC_EACH (comment, &profile->comments)
        protobuf_integer(out, PROFILE_COMMENT, *comment);
    protobuf_integer(out, PROFILE_DEFAULT_SAMPLE_TYPE, default_type);
    put_strings(out, strings.of_profile);
    put_strings(out, &strings.others);
    intern_clear(&strings.others);
}

static int gzip(const struct buffer *plain, struct buffer *out, struct failure *why)
{
    enum {
        WITH_GZIP_HEADER = 16,
        MEMORY_LEVEL = 8, /* zlib's default */
    };
    if (plain->count > INT_MAX)
        return fail(why, EFBIG, "the profile is larger than the 2 GiB that the format allows");
    z_stream stream = {.next_in = plain->items, .avail_in = (uInt)plain->count};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                              MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    while (status == Z_OK) {
        uint8_t chunk[16384];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        buffer_append(out, chunk, sizeof chunk - stream.avail_out);
    }
    deflateEnd(&stream);
    if (status != Z_STREAM_END)
        return fail(why, EIO, "cannot compress the profile: %s", zError(status));
    return 0;
}

int pprof_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    struct buffer plain = {0};
    put_profile(&plain, profile);
    int result = gzip(&plain, out, why);
    VEC_FREE(&plain);
    return result;
}
