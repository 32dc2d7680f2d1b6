#include "output/formats/pprof_reader.h"

#include <errno.h>
#include <inttypes.h>

#include "output/formats/pprof/consistency.h"
#include "output/formats/pprof/facts.h"
#include "output/formats/pprof/inference.h"
#include "output/formats/pprof/input.h"
#include "output/formats/pprof/samples.h"
#include "output/formats/pprof/tables.h"

static int refuse_format(struct failure *why)
{
    return remedy(why, fail(why, EBADMSG, "it is not a pprof profile, or only a part of one"),
                  "Give a whole file in the pprof format, such as -o heap.pb.gz writes. Reports in "
                  "the other formats cannot be read.");
}

static int check_frame(struct reading *reading, const Pprof__Profile *file)
{
    struct failure *why = reading->why;
    if (file->facts_version > FACTS_VERSION)
        return remedy(why,
                      fail(why, ENOTSUP,
                           "it is in version %" PRIu64 " of the format, and not in %d",
                           file->facts_version, FACTS_VERSION),
                      "Read it with a newer cmemprof-attach.");
    if (file->facts_version && !file->facts)
        return reading_refuse_truncated(reading);
    if (!file->n_string_table || file->string_table[0][0] || (!file->n_sample_type && !file->facts))
        return refuse_format(why);
    size_t types = file->facts ? file->facts->n_types : file->n_sample_type;
    if (types > SAMPLE_TYPE_COUNT)
        return remedy(why,
                      fail(why, ENOTSUP, "it has %zu sample types, and at most %d can be read",
                           types, SAMPLE_TYPE_COUNT),
                      "Open it with go tool pprof.");
    return 0;
}

static int read_value_type(struct reading *reading, const Pprof__ValueType *stored, string_id *name,
                           string_id *unit)
{
    int result = reading_find_string(reading, stored->type, name);
    return result < 0 ? result : reading_find_string(reading, stored->unit, unit);
}

/* As in pprof, the last type is the default unless the file names another. */
static int read_types(struct reading *reading, const Pprof__Profile *file)
{
    struct profile *profile = reading->profile;
    string_id wanted, name, unit;
    int result = reading_find_string(reading, file->default_sample_type, &wanted);
    profile->default_type = file->n_sample_type - 1;
    for (size_t i = 0; i < file->n_sample_type && result == 0; i++) {
        result = read_value_type(reading, file->sample_type[i], &name, &unit);
        if (result < 0)
            break;
        VEC_PUSH(&profile->types,
                 {profile_string(profile, name), profile_string(profile, unit), .in_pprof = true});
        if (name == wanted)
            profile->default_type = i;
    }
    return result;
}

/* A file has only the name and the unit of each type. */
static int complete_types(struct reading *reading)
{
    VEC_EACH (type, &reading->profile->types) {
        for (const struct sample_type *other = reading->profile->types.items; other < type; other++)
            if (strcmp(other->name, type->name) == 0)
                return reading_refuse_damaged(reading, "two sample types have the same name");
        bool in_pprof = type->in_pprof;
        *type = sample_type_named(type->name, type->unit, reading->profile->run.is_thread_dump);
        type->in_pprof = in_pprof;
    }
    return 0;
}

static int read_header(struct reading *reading, const Pprof__Profile *file)
{
    struct profile *profile = reading->profile;
    int result = reading_take_memory(reading, 2 * file->n_comment * sizeof(string_id));
    uint64_t text = 0;
    for (size_t i = 0; i < file->n_comment && result == 0; i++) {
        string_id *comment = VEC_PUSH(&profile->comments, 0);
        result = reading_find_string(reading, file->comment[i], comment);
        text += profile->strings.entries.items[*comment].size + 1;
    }
    if (result == 0) /* reports repeat a comment as often as the file does */
        result = reading_take_memory(reading, 4 * text);
    if (result == 0)
        result = reading_find_string(reading, file->drop_frames, &profile->drop_frames);
    profile->run.started = file->time_nanos > 0 ? (uint64_t)file->time_nanos : 0;
    profile->difference_over = file->duration_nanos > 0 ? (uint64_t)file->duration_nanos : 0;
    return result;
}

static int read_without_facts(struct reading *reading, const Pprof__Profile *file, const char *path)
{
    struct profile_period *period = &reading->profile->period;
    int result = read_types(reading, file);
    if (result == 0)
        result = complete_types(reading);
    if (result == 0 && file->period_type)
        result = read_value_type(reading, file->period_type, &period->type, &period->unit);
    period->length = file->period > 0 ? (uint64_t)file->period : 0;
    if (result < 0)
        return result;
    pprof_infer_target(reading->profile, path);
    result = pprof_samples_read(reading, file);
    if (result == 0)
        pprof_infer_facts(reading->profile);
    return result;
}

static int read_with_facts(struct reading *reading, const Pprof__Profile *file)
{
    int result = pprof_facts_read(reading, file->facts);
    if (result == 0)
        result = complete_types(reading);
    if (result == 0)
        result = pprof_samples_read(reading, file);
    const char *flaw = result == 0 ? pprof_find_inconsistency(reading->profile) : NULL;
    return flaw ? reading_refuse_damaged(reading, "%s", flaw) : result;
}

static int read_profile(struct reading *reading, const Pprof__Profile *file, const char *path)
{
    int result = check_frame(reading, file);
    if (result == 0)
        result = pprof_tables_read(reading, file);
    if (result == 0)
        result = read_header(reading, file);
    if (result < 0)
        return result;
    return file->facts ? read_with_facts(reading, file) : read_without_facts(reading, file, path);
}

static int read_file(struct reading *reading, const char *path)
{
    struct buffer plain = {0};
    int result = pprof_input_read(reading, path, &plain);
    Pprof__Profile *file =
        result < 0 ? NULL
                   : reading_unpack(reading, &pprof__profile__descriptor, plain.items, plain.count);
    reading_return_memory(reading, plain.capacity);
    VEC_FREE(&plain);
    if (result < 0)
        return result;
    if (!file)
        return reading->lacks_memory ? -ENOMEM : refuse_format(reading->why);
    result = read_profile(reading, file, path);
    reading_free_unpacked(reading, &file->base);
    return result;
}

int pprof_read(const char *path, uint64_t *memory, struct profile **profile, struct failure *why)
{
    struct reading reading = {profile_create(), why,
                              .allowance = min_u64(*memory, PPROF_MEMORY_LIMIT)};
    const char *name = strcmp(path, "-") == 0 ? "stdin" : path;
    int result = read_file(&reading, path);
    reading_release(&reading);
    *profile = result < 0 ? NULL : reading.profile;
    if (result < 0) {
        profile_destroy(reading.profile);
        return failure_wrap(why, result, "cannot read %.600s", name);
    }
    *memory = minus_u64(*memory, reading.spent);
    return 0;
}
