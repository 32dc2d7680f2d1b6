#include "report/convert.h"

#include <math.h>

#include "base/hash.h"
#include "base/range_index.h"
#include "base/units.h"
#include "report/facts.h"

_Static_assert(MEASURE_COUNT == PROFILE_MAX_TYPES, "a profile has a type for each measure");

static struct profile_type make_type(struct profile *profile, const char *name, const char *unit)
{
    return (struct profile_type){profile_add_string(profile, name),
                                 profile_add_string(profile, unit)};
}

/* Go's pprof merges and diffs only files with the same types, so the peak is left out by default.
 */
static void add_types(struct profile *profile, const struct run_settings *settings)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        profile->types[measure] = make_type(profile, MEASURE_NAMES[measure],
                                            measure_is_count(measure) ? "count" : "bytes");
    profile->type_count = settings->without_frees ? INUSE_OBJECTS : MEASURE_COUNT;
    profile->pprof_type_count =
        min_u64(profile->type_count, settings->with_peak ? MEASURE_COUNT : PEAK_SPACE);
    profile->default_type = settings->type;
    profile->period_type = make_type(profile, "space", "bytes");
}

/* Rounding to the nearest would be biased: a thousand stacks of 1.4 blocks each would show 1,000.
 * So a value goes up with the probability of its fraction. */
static int64_t round_fairly(double value, uint64_t random)
{
    if (value >= 0x1p63)
        return INT64_MAX;
    double whole = floor(value), threshold = (double)(random >> 11) * 0x1p-53;
    return (int64_t)whole + (value - whole > threshold);
}

/* A row gets the same random number in every profile of a run, so its allocated figures never fall,
 * and one that has not changed cancels out in a difference. */
static int64_t value_of(const struct run *run, const struct snapshot_row *row, enum measure measure)
{
    uint64_t pid = (uint64_t)run->processes.items[row->process].pid;
    return round_fairly(row->measures[measure].value,
                        hash_mix(hash_mix(run->started + pid) + row->number));
}

static void add_sample(struct locations *locations, const struct run *run,
                       const struct snapshot_row *row)
{
    struct profile_sample sample =
        locations_of_stack(locations, row->frames, row->depth, row->truncated);
    sample.block_size = (int64_t)min_u64(row->size_class, INT64_MAX);
    sample.process = row->process;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        sample.values[measure] = value_of(run, row, measure);
    VEC_PUSH(&locations->profile->samples, sample);
}

struct profile *convert_run(const struct run *run, struct namer *namer)
{
    struct profile *profile = profile_create();
    profile->period = max_u64(run->rates.highest, 1);
    profile->time = run->started;
    add_types(profile, &run->settings);

    struct locations locations =
        locations_start(profile, namer, run->processes.items[0].executable);
    VEC_EACH (row, &run->snapshot->rows)
        add_sample(&locations, run, row);
    facts_add(&locations, run);
    locations_release(&locations);
    wrappers_apply(run->settings.wrappers, profile);
    return profile;
}

/* A process's rows keep their numbers, and the processes their places. */
static bool subtract_row(struct profile_sample *sample, const struct snapshot_row *row,
                         const struct run *base)
{
    const struct snapshot *earlier =
        row->process < base->processes.count ? base->processes.items[row->process].snapshot : NULL;
    if (!earlier || row->number >= earlier->rows.count)
        return true;
    struct snapshot_row old = earlier->rows.items[row->number];
    old.process = row->process;
    old.number = row->number;
    bool changed = false;
    for (enum measure measure = 0; measure < PEAK_SPACE; measure++) {
        sample->values[measure] -= value_of(base, &old, measure);
        changed |= sample->values[measure] != 0;
    }
    return changed;
}

void convert_subtract(struct profile *profile, const struct run *run, const struct run *base)
{
    size_t kept = 0;
    VEC_EACH (sample, &profile->samples) {
        if (subtract_row(sample, &run->snapshot->rows.items[sample - profile->samples.items], base))
            profile->samples.items[kept++] = *sample;
        else
            free(sample->locations);
    }
    profile->samples.count = kept;
    profile->difference_over = run->duration - base->duration;
    profile_add_comment(profile, "difference over: %s",
                        units_duration(profile->difference_over).text);
}

/* A frame of a module with no file, or a made-up one, counts for its own address alone. */
static struct range_index index_frames(const struct run *run, const struct locations *locations)
{
    struct range_index index = {0};
    struct map seen = MAP_OF(bool);
    VEC_EACH (row, &run->snapshot->rows) {
        for (const struct frame *frame = row->frames; frame < row->frames + row->depth; frame++) {
            const struct module *module = frame->module;
            bool *known =
                map_insert(&seen, module && !module->is_jit ? (uintptr_t)module
                                                            : frame->address | UINT64_C(1) << 63);
            struct range code = module && !module->is_jit
                                    ? module->code
                                    : (struct range){frame->address, frame->address + 1};
            if (!*known)
                range_index_add(&index,
                                (struct range){locations_shown(locations, module, code.start),
                                               locations_shown(locations, module, code.end)},
                                (uintptr_t)module);
            *known = true;
        }
    }
    map_clear(&seen);
    range_index_seal(&index);
    return index;
}

struct profile *convert_addresses(const struct run *run, struct namer *namer,
                                  const uint64_t *addresses, size_t count)
{
    struct profile *profile = profile_create();
    struct locations locations =
        locations_start(profile, namer, run->processes.items[0].executable);
    struct range_index index = index_frames(run, &locations);
    for (size_t i = 0; i < count; i++) {
        uint64_t module = 0;
        if (!range_index_find(&index, addresses[i], &module) && !locations_is_made_up(addresses[i]))
            continue;
        struct frame frame = {(const struct module *)module, addresses[i]};
        frame.address -= locations_shown(&locations, frame.module, 0);
        VEC_PUSH(&profile->samples, locations_of_stack(&locations, &frame, 1, false));
    }
    range_index_release(&index);
    locations_release(&locations);
    return profile;
}
