#include "output/formats/pprof/samples.h"

#include <errno.h>

/* A vector may have as much spare room as it has items. */
#define SAMPLE_COST (2 * sizeof(struct profile_sample) + 16)
#define PROCESS_COST                                                                               \
    (2 * sizeof(struct profile_process) + SAMPLE_TYPE_COUNT * sizeof(struct amount))

struct sample_reader {
    struct reading *reading;
    bool has_facts;
    struct intern processes; /* without facts: struct owner, of the processes after the first */
    uint32_t no_stack;       /* the id of the location for samples that have none, or 0 */
};

/* The labels that name a sample's process. It has no padding, and so can serve as a key. */
struct owner {
    pid_t pid;
    string_id name;
};

static int read_labels(struct reading *reading, const Pprof__Sample *stored,
                       struct profile_sample *sample, struct owner *owner)
{
    for (size_t i = 0; i < stored->n_label; i++) {
        int64_t number = stored->label[i]->num;
        string_id key_id = 0, text = 0;
        int result = reading_find_string(reading, stored->label[i]->key, &key_id);
        if (result == 0)
            result = reading_find_string(reading, stored->label[i]->str, &text);
        if (result < 0)
            return result;
        const char *key = profile_string(reading->profile, key_id);
        if (strcmp(key, LABEL_BYTES) == 0 && number > 0)
            sample->block_size = number;
        else if (strcmp(key, LABEL_THREAD) == 0)
            sample->thread = text;
        else if (strcmp(key, LABEL_PID) == 0 && number > 0 && number <= INT32_MAX)
            owner->pid = (pid_t)number;
        else if (strcmp(key, LABEL_PROCESS) == 0)
            owner->name = text;
    }
    return 0;
}

static int refuse_values(struct reading *reading)
{
    return reading_refuse_damaged(reading, "a sample does not have one value for each type");
}

static int read_values(struct reading *reading, const Pprof__Sample *stored,
                       const Pprof__SampleDetails *details, struct profile_sample *sample)
{
    const struct profile *profile = reading->profile;
    size_t types = profile->types.count, shown = 0, hidden = 0;
    if (stored->n_value + details->n_hidden_value != types ||
        details->n_seen != details->n_variance || (details->n_seen && details->n_seen != types))
        return refuse_values(reading);
    sample->values = xzalloc(types, sizeof *sample->values);
    for (size_t type = 0; type < types; type++) {
        struct profile_value *value = &sample->values[type];
        bool is_shown = profile_type(profile, type)->in_pprof;
        if (is_shown ? shown == stored->n_value : hidden == details->n_hidden_value)
            return refuse_values(reading);
        value->value = is_shown ? stored->value[shown++] : details->hidden_value[hidden++];
        value->variance = details->n_seen ? details->variance[type] : 0;
        value->seen = details->n_seen ? details->seen[type] : (double)value->value;
        if (!is_sane_number(value->variance) || !is_sane_number(value->seen))
            return reading_refuse_damaged(reading, "the error of a sample is out of range");
    }
    return 0;
}

static int read_details(struct reading *reading, const Pprof__SampleDetails *details,
                        struct profile_sample *sample)
{
    const struct profile *profile = reading->profile;
    uint32_t least = sample > profile->samples.items ? sample[-1].process : 0;
    if (details->process < least || details->process >= profile->processes.count)
        return reading_refuse_damaged(reading, "a sample is not with its process");
    if (details->cause >= CAUSE_COUNT || !sample->stack.depth)
        return reading_refuse_damaged(reading, "a sample has no stack, or no known cause");
    sample->sampled_calls = details->sampled_calls;
    sample->row = details->row;
    sample->process = (uint32_t)details->process;
    sample->is_suppressed = details->is_suppressed;
    sample->is_mapping = details->is_mapping;
    sample->cause = (uint8_t)details->cause;
    return 0;
}

static void give_stack(struct sample_reader *reader, struct profile_sample *sample)
{
    struct profile *profile = reader->reading->profile;
    if (!reader->no_stack) {
        struct profile_function function = {.name = profile_add_string(profile, "[no stack]")};
        struct profile_line line = {.function = profile_add_function(profile, function)};
        VEC_PUSH(&profile->locations,
                 {.lines = xcopy(&line, sizeof line), .line_count = 1, .is_synthetic = true});
        reader->no_stack = (uint32_t)profile->locations.count;
    }
    sample->stack = (struct profile_stack){xcopy(&reader->no_stack, sizeof reader->no_stack),
                                           .depth = 1, .end = STACK_LOST};
}

static int give_process(struct sample_reader *reader, struct owner owner,
                        struct profile_sample *sample)
{
    struct profile *profile = reader->reading->profile;
    if (!owner.pid || owner.pid == profile->processes.items[0].info.pid)
        return 0;
    sample->process = 1 + (uint32_t)intern_add(&reader->processes, &owner, sizeof owner);
    if (sample->process < profile->processes.count)
        return 0;
    char *name = profile->strings.entries.items[owner.name].bytes;
    profile_add_process(profile, &(struct process_info){owner.pid, name, .command = name});
    return reading_take_memory(reader->reading, PROCESS_COST + 2 * strlen(name));
}

static int add_sample(struct sample_reader *reader, const Pprof__Sample *stored)
{
    static const Pprof__SampleDetails NO_DETAILS = PPROF__SAMPLE_DETAILS__INIT;
    struct reading *reading = reader->reading;
    struct profile *profile = reading->profile;
    const Pprof__SampleDetails *details =
        reader->has_facts && stored->details ? stored->details : &NO_DETAILS;
    int result = reading_take_memory(reading, SAMPLE_COST + profile->types.count *
                                                                sizeof(struct profile_value));
    if (result < 0)
        return result;
    struct profile_sample *sample = VEC_PUSH(&profile->samples, {0});
    struct stored_stack stack = {stored->location_id, stored->n_location_id, details->stack_end,
                                 details->site_frame, details->site_line,    .is_printed = false};
    struct owner owner = {0};
    result = reading_make_stack(reading, stack, &sample->stack);
    if (result == 0)
        result = read_values(reading, stored, details, sample);
    if (result == 0)
        result = read_labels(reading, stored, sample, &owner);
    if (result < 0)
        return result;
    if (reader->has_facts)
        return read_details(reading, details, sample);
    if (!sample->stack.depth)
        give_stack(reader, sample);
    sample->row = profile->samples.count;
    return give_process(reader, owner, sample);
}

static int unpack_sample(struct reading *reading, ProtobufCBinaryData bytes, Pprof__Sample **sample)
{
    *sample = reading_unpack(reading, &pprof__sample__descriptor, bytes.data, bytes.len);
    if (*sample)
        return 0;
    if (!reading->lacks_memory)
        reading_refuse_damaged(reading, "a sample cannot be decoded");
    return reading->lacks_memory ? -ENOMEM : -EBADMSG;
}

/* Reads the samples that pprof sees, from `*next` on, until the profile has `count`. */
static int read_shown(struct sample_reader *reader, const Pprof__Profile *file, size_t *next,
                      uint64_t count)
{
    int result = 0;
    while (result == 0 && *next < file->n_sample &&
           reader->reading->profile->samples.count < count) {
        Pprof__Sample *stored;
        result = unpack_sample(reader->reading, file->sample[(*next)++], &stored);
        if (result < 0)
            break;
        result = add_sample(reader, stored);
        reading_free_unpacked(reader->reading, &stored->base);
    }
    return result;
}

static int read_in_order(struct sample_reader *reader, const Pprof__Profile *file)
{
    size_t next = 0;
    for (size_t i = 0; reader->has_facts && i < file->n_hidden_sample; i++) {
        Pprof__Sample *hidden;
        int result = unpack_sample(reader->reading, file->hidden_sample[i], &hidden);
        if (result < 0)
            return result;
        result = read_shown(reader, file, &next, hidden->details ? hidden->details->position : 0);
        if (result == 0)
            result = add_sample(reader, hidden);
        reading_free_unpacked(reader->reading, &hidden->base);
        if (result < 0)
            return result;
    }
    return read_shown(reader, file, &next, UINT64_MAX);
}

static int by_process(const void *left, const void *right)
{
    const struct profile_sample *a = left, *b = right;
    int order = compare_u64(a->process, b->process);
    return order ? order : compare_u64(a->row, b->row);
}

int pprof_samples_read(struct reading *reading, const Pprof__Profile *file)
{
    struct profile *profile = reading->profile;
    struct sample_reader reader = {reading, .has_facts = file->facts != NULL};
    int result = read_in_order(&reader, file);
    if (result == 0 && reader.processes.entries.count)
        qsort(profile->samples.items, profile->samples.count, sizeof *profile->samples.items,
              by_process);
    intern_clear(&reader.processes);
    return result;
}
