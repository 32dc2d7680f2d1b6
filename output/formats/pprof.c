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

static void put_type(struct buffer *out, unsigned field, struct profile_type type)
{
    size_t start = protobuf_begin(out, field);
    protobuf_integer(out, VALUE_TYPE_TYPE, type.name);
    protobuf_integer(out, VALUE_TYPE_UNIT, type.unit);
    protobuf_end(out, start);
}

/* The keys of labels follow the profile's own strings. */
enum {
    KEY_BYTES,
    KEY_PID,
    KEY_PROCESS,
};

static void put_strings(struct buffer *out, const struct profile *profile)
{
    static const char *const KEYS[] = {"bytes", "pid", "process"};
    VEC_EACH (string, &profile->strings.entries)
        protobuf_bytes(out, PROFILE_STRING_TABLE, string->bytes, string->size);
    for (size_t i = 0; i < (profile->facts.processes.count > 1 ? COUNT_OF(KEYS) : 1); i++)
        protobuf_bytes(out, PROFILE_STRING_TABLE, KEYS[i], strlen(KEYS[i]));
}

/* A number has no unit, as Go writes it, or else the two would not merge. */
static void put_label(struct buffer *out, const struct profile *profile, unsigned key,
                      unsigned field, uint64_t value)
{
    size_t label = protobuf_begin(out, SAMPLE_LABEL);
    protobuf_integer(out, LABEL_KEY, profile->strings.entries.count + key);
    protobuf_integer(out, field, value);
    protobuf_end(out, label);
}

static void put_sample(struct buffer *out, const struct profile *profile,
                       const struct profile_sample *sample)
{
    size_t start = protobuf_begin(out, PROFILE_SAMPLE);
    size_t list = protobuf_begin(out, SAMPLE_LOCATION_ID);
    for (size_t i = 0; i < sample->depth; i++)
        protobuf_varint(out, sample->locations[i]);
    protobuf_end(out, list);

    list = protobuf_begin(out, SAMPLE_VALUE);
    for (size_t i = 0; i < profile->pprof_type_count; i++)
        protobuf_varint(out, (uint64_t)sample->values[i]);
    protobuf_end(out, list);

    if (sample->block_size)
        put_label(out, profile, KEY_BYTES, LABEL_NUM, (uint64_t)sample->block_size);
    if (profile->facts.processes.count > 1) {
        const struct profile_process *process = &profile->facts.processes.items[sample->process];
        put_label(out, profile, KEY_PID, LABEL_NUM, (uint64_t)process->pid);
        put_label(out, profile, KEY_PROCESS, LABEL_STR, process->name);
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

/* Parca takes any profile that has a duration for a difference. */
static void put_profile(struct buffer *out, const struct profile *profile)
{
    for (size_t i = 0; i < profile->pprof_type_count; i++)
        put_type(out, PROFILE_SAMPLE_TYPE, profile->types[i]);
    VEC_EACH (sample, &profile->samples)
        put_sample(out, profile, sample);
    for (uint32_t id = 1; id <= profile->mappings.count; id++)
        put_mapping(out, id, profile_mapping(profile, id));
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        put_location(out, id, profile_location(profile, id));
    for (uint32_t id = 1; id <= profile->functions.entries.count; id++)
        put_function(out, id, profile_function(profile, id));
    put_strings(out, profile);
    protobuf_integer(out, PROFILE_DROP_FRAMES, profile->drop_frames);
    protobuf_integer(out, PROFILE_TIME_NANOS, profile->time);
    protobuf_integer(out, PROFILE_DURATION_NANOS, profile->difference_over);
    put_type(out, PROFILE_PERIOD_TYPE, profile->period_type);
    protobuf_integer(out, PROFILE_PERIOD, profile->period);
    VEC_EACH (comment, &profile->comments)
        protobuf_integer(out, PROFILE_COMMENT, *comment);
    protobuf_integer(out, PROFILE_DEFAULT_SAMPLE_TYPE, profile->types[profile->default_type].name);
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
