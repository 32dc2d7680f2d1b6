/* Protocol buffers merge the messages that follow one another. So a file is written as many small
 * Profile messages, each straight into the compressor, and is never whole in memory. */
#include "output/formats/pprof.h"

#include <errno.h>
#include <limits.h>
#include <zlib.h>

#include "output/formats/pprof/facts.h"

#define ZLIB_MEMORY_LEVEL 8 /* its default */
#define BATCH_SIZE (1 << 15)

struct writer {
    ProtobufCBuffer sink; /* first, since protobuf-c passes it for the whole */
    const struct profile *profile;
    bool has_facts;
    struct intern more_strings; /* in the file's table, they follow the profile's own */

    struct buffer batch, *out; /* before and after compression */
    z_stream stream;
    int status;

    VEC(uint64_t) ids;    /* of one stack */
    struct buffer sample; /* one, packed */
};

static void compress_batch(struct writer *writer, int flush)
{
    z_stream *stream = &writer->stream;
    stream->next_in = writer->batch.items;
    stream->avail_in = (uInt)writer->batch.count;
    while (writer->status == Z_OK && (stream->avail_in || flush == Z_FINISH)) {
        uint8_t chunk[16384];
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        writer->status = deflate(stream, flush);
        buffer_append(writer->out, chunk, sizeof chunk - stream->avail_out);
    }
    writer->batch.count = 0;
}

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    struct writer *writer = (struct writer *)sink;
    buffer_append(&writer->batch, bytes, size);
    if (writer->batch.count >= BATCH_SIZE)
        compress_batch(writer, Z_NO_FLUSH);
}

#define MESSAGE(type, descriptor_, ...)                                                            \
    ((type){PROTOBUF_C_MESSAGE_INIT(&(descriptor_)), __VA_ARGS__})

/* Writes a Profile with only these fields. */
#define PUT(writer, ...)                                                                           \
    pprof__profile__pack_to_buffer(                                                                \
        &MESSAGE(Pprof__Profile, pprof__profile__descriptor, __VA_ARGS__), &(writer)->sink)

static uint64_t string_index(struct writer *writer, const char *text)
{
    const struct intern *strings = &writer->profile->strings;
    size_t index;
    if (intern_find(strings, text, strlen(text), &index))
        return index;
    return strings->entries.count + intern_add(&writer->more_strings, text, strlen(text));
}

static void put_strings(struct writer *writer, const struct intern *strings)
{
    VEC_EACH (string, &strings->entries)
        PUT(writer, .n_string_table = 1, .string_table = &(char *){string->bytes});
}

static Pprof__ValueType value_type(struct writer *writer, const char *name, const char *unit)
{
    uint64_t name_index = string_index(writer, name);
    return MESSAGE(Pprof__ValueType, pprof__value_type__descriptor, .type = name_index,
                   .unit = string_index(writer, unit));
}

/* ---- Samples */

/* A sample's message, and the arrays that it points to. */
struct sample_message {
    Pprof__Sample sample;
    Pprof__SampleDetails details;
    int64_t shown[SAMPLE_TYPE_COUNT], hidden[SAMPLE_TYPE_COUNT];
    double variance[SAMPLE_TYPE_COUNT], seen[SAMPLE_TYPE_COUNT];
    Pprof__Label labels[4], *label_list[4];
};

/* A numeric label has no unit, as in Go's profiles; otherwise the two would not merge. */
static void add_label(struct writer *writer, struct sample_message *message, const char *key,
                      uint64_t text, int64_t number)
{
    size_t i = message->sample.n_label++;
    message->labels[i] = MESSAGE(Pprof__Label, pprof__label__descriptor,
                                 .key = string_index(writer, key), .str = text, .num = number);
    message->label_list[i] = &message->labels[i];
}

static void add_labels(struct writer *writer, struct sample_message *message,
                       const struct profile_sample *sample)
{
    const struct profile *profile = writer->profile;
    if (sample->block_size)
        add_label(writer, message, LABEL_BYTES, 0, sample->block_size);
    if (sample->thread)
        add_label(writer, message, LABEL_THREAD, sample->thread, 0);
    if (profile->processes.count > 1) {
        const struct process_info *process = &profile->processes.items[sample->process].info;
        add_label(writer, message, LABEL_PID, 0, process->pid);
        add_label(writer, message, LABEL_PROCESS, string_index(writer, process->name), 0);
    }
}

static void add_values(const struct profile *profile, struct sample_message *message,
                       const struct profile_sample *sample)
{
    Pprof__SampleDetails *details = &message->details;
    for (size_t type = 0; type < profile->types.count; type++) {
        struct profile_value value = sample->values[type];
        if (profile_type(profile, type)->in_pprof)
            message->shown[message->sample.n_value++] = value.value;
        else
            message->hidden[details->n_hidden_value++] = value.value;
        message->variance[type] = value.variance;
        message->seen[type] = value.seen;
        if (value.variance != 0 || value.seen != (double)value.value)
            details->n_variance = details->n_seen = profile->types.count;
    }
}

static ProtobufCBinaryData pack_sample(struct writer *writer, const Pprof__Sample *sample)
{
    size_t size = pprof__sample__get_packed_size(sample);
    if (size >= writer->sample.capacity) {
        writer->sample.capacity = 2 * size + 1;
        writer->sample.items = xreallocarray(writer->sample.items, writer->sample.capacity, 1);
    }
    return (ProtobufCBinaryData){pprof__sample__pack(sample, writer->sample.items),
                                 writer->sample.items};
}

static void put_sample(struct writer *writer, const struct profile_sample *sample, bool is_hidden)
{
    const struct profile_stack *stack = &sample->stack;
    writer->ids.count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        VEC_PUSH(&writer->ids, stack->locations[i]);
    struct sample_message message;
    message.sample = MESSAGE(Pprof__Sample, pprof__sample__descriptor,
                             .n_location_id = writer->ids.count, .location_id = writer->ids.items,
                             .value = message.shown, .label = message.label_list,
                             .details = writer->has_facts ? &message.details : NULL);
    message.details = MESSAGE(
        Pprof__SampleDetails, pprof__sample_details__descriptor, .hidden_value = message.hidden,
        .variance = message.variance, .seen = message.seen, .sampled_calls = sample->sampled_calls,
        .row = sample->row, .process = sample->process, .stack_end = stack->end,
        .site_frame = stack->site.frame, .site_line = stack->site.line,
        .is_suppressed = sample->is_suppressed, .is_mapping = sample->is_mapping,
        .cause = sample->cause,
        .position = is_hidden ? (uint64_t)(sample - writer->profile->samples.items) : 0);
    add_values(writer->profile, &message, sample);
    add_labels(writer, &message, sample);
    ProtobufCBinaryData packed = pack_sample(writer, &message.sample);
    if (is_hidden)
        PUT(writer, .n_hidden_sample = 1, .hidden_sample = &packed);
    else
        PUT(writer, .n_sample = 1, .sample = &packed);
}

static void put_samples(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    size_t resident = profile_find_type(profile, RESIDENT_SPACE);
    bool shows_mappings = resident != NO_TYPE && profile_type(profile, resident)->in_pprof;
    VEC_EACH (sample, &profile->samples) {
        bool is_hidden = sample->is_mapping && !shows_mappings;
        if (writer->has_facts || !is_hidden)
            put_sample(writer, sample, is_hidden);
    }
}

/* ---- Tables */

static void put_mapping(struct writer *writer, uint32_t id)
{
    const struct profile_mapping *mapping = profile_mapping(writer->profile, id);
    Pprof__Mapping message = MESSAGE(
        Pprof__Mapping, pprof__mapping__descriptor, .id = id, .memory_start = mapping->code.start,
        .memory_limit = mapping->code.end, .file_offset = mapping->file_offset,
        .filename = mapping->file, .build_id = mapping->build_id,
        .has_functions = mapping->has_functions, .has_filenames = mapping->has_lines,
        .has_line_numbers = mapping->has_lines, .has_inline_frames = mapping->has_lines,
        .has_debug_info = writer->has_facts && mapping->has_debug_info,
        .link_address = writer->has_facts ? mapping->link_address : 0);
    PUT(writer, .n_mapping = 1, .mapping = &(Pprof__Mapping *){&message});
}

static void put_location(struct writer *writer, uint32_t id)
{
    const struct profile_location *location = profile_location(writer->profile, id);
    Pprof__Line *lines = xzalloc(location->line_count, sizeof *lines);
    Pprof__Line **list = xzalloc(location->line_count, sizeof(Pprof__Line *));
    for (size_t i = 0; i < location->line_count; i++) {
        lines[i] =
            MESSAGE(Pprof__Line, pprof__line__descriptor,
                    .function_id = location->lines[i].function, .line = location->lines[i].line);
        list[i] = &lines[i];
    }
    Pprof__Location message = MESSAGE(Pprof__Location, pprof__location__descriptor, .id = id,
                                      .mapping_id = location->mapping, .address = location->address,
                                      .n_line = location->line_count, .line = list,
                                      .is_synthetic = writer->has_facts && location->is_synthetic);
    PUT(writer, .n_location = 1, .location = &(Pprof__Location *){&message});
    free(list);
    free(lines);
}

static void put_function(struct writer *writer, uint32_t id)
{
    const struct profile_function *function = profile_function(writer->profile, id);
    Pprof__Function message =
        MESSAGE(Pprof__Function, pprof__function__descriptor, .id = id, .name = function->name,
                .system_name = function->system_name, .filename = function->file,
                .start_line = function->start_line);
    PUT(writer, .n_function = 1, .function = &(Pprof__Function *){&message});
}

/* ---- The whole */

static void put_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct profile_period period = profile->period;
    Pprof__ValueType period_type = period.type
                                       ? value_type(writer, profile_string(profile, period.type),
                                                    profile_string(profile, period.unit))
                                       : value_type(writer, HEAP_PERIOD_TYPE, UNIT_BYTES);
    if (!period.type)
        period.length = sampling_coarsest_rate(&profile->sampling, SAMPLE_CUMULATIVE);
    /* Parca treats any profile with a duration as a delta profile, so only differences have one. */
    PUT(writer, .drop_frames = profile->drop_frames, .time_nanos = (int64_t)profile->run.started,
        .duration_nanos = (int64_t)profile->difference_over, .period_type = &period_type,
        .period = (int64_t)period.length);
    VEC_EACH (comment, &profile->comments)
        PUT(writer, .n_comment = 1, .comment = &(uint64_t){*comment});
    if (profile->default_type < profile->types.count)
        PUT(writer, .default_sample_type =
                        string_index(writer, profile_type(profile, profile->default_type)->name));
}

static void put_profile(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    if (writer->has_facts)
        PUT(writer, .facts_version = FACTS_VERSION);
    VEC_EACH (type, &profile->types) {
        if (!type->in_pprof)
            continue;
        Pprof__ValueType message = value_type(writer, type->name, type->unit);
        PUT(writer, .n_sample_type = 1, .sample_type = &(Pprof__ValueType *){&message});
    }
    put_samples(writer);
    for (uint32_t id = 1; id <= profile->mappings.count; id++)
        put_mapping(writer, id);
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        put_location(writer, id);
    for (uint32_t id = 1; id <= profile->functions.entries.count; id++)
        put_function(writer, id);
    put_header(writer);
    put_strings(writer, &profile->strings);
    put_strings(writer, &writer->more_strings);
    if (writer->has_facts) {
        Facts__Profile *facts = pprof_facts_pack(profile);
        PUT(writer, .facts = facts);
        facts__profile__free_unpacked(facts, NULL);
    }
}

static int encode(const struct profile *profile, bool has_facts, struct buffer *out,
                  struct failure *why)
{
    struct writer writer = {{append}, profile, has_facts, .out = out};
    writer.status =
        deflateInit2(&writer.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                     MAX_WBITS + WITH_GZIP_HEADER, ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    put_profile(&writer);
    compress_batch(&writer, Z_FINISH);
    bool is_too_large = writer.stream.total_in > INT_MAX;
    deflateEnd(&writer.stream);
    intern_clear(&writer.more_strings);
    VEC_FREE(&writer.batch);
    VEC_FREE(&writer.ids);
    VEC_FREE(&writer.sample);
    if (is_too_large)
        return fail(why, EFBIG, "the profile is larger than the 2 GiB that the format allows");
    if (writer.status != Z_STREAM_END)
        return fail(why, EIO, "cannot compress the profile: %s", zError(writer.status));
    return 0;
}

int pprof_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    return encode(profile, true, out, why);
}

int pprof_encode_lean(const struct profile *profile, struct buffer *out, struct failure *why)
{
    return encode(profile, false, out, why);
}
