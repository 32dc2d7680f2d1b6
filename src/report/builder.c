#include "report/builder.h"

#include "base/hash.h"
#include "base/units.h"
#include "report/comments.h"
#include "report/locations.h"

struct builder {
    const struct recording *recording;
    struct profile *profile;
    struct locations *locations;
    enum sample_type_id ids[SAMPLE_TYPE_COUNT]; /* of the profile's types */
};

static void add_types(struct builder *builder, const struct profile_settings *settings)
{
    struct profile *profile = builder->profile;
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        struct sample_type type = SAMPLE_TYPES[id];
        if (sample_type_needs_frees(&type) && !profile->run.has_frees)
            continue;
        /* pprof merges and diffs only files with the same sample types, so types that Go's heap
         * profiles lack are written only on request. */
        type.in_pprof = type.is_standard || id == settings->default_type ||
                        (id == PEAK_SPACE && settings->peak_in_pprof);
        builder->ids[profile->types.count] = id;
        VEC_PUSH(&profile->types, type);
    }
    profile->default_type = profile_find_type(profile, settings->default_type);
    profile->totals = xzalloc(profile->types.count, sizeof *profile->totals);
}

/* Rounds up with a probability equal to the fractional part. Rounding to the nearest would be
 * biased: a thousand stacks of 1.4 blocks each would add up to 1,000. */
static int64_t round_stochastically(double value, uint64_t random)
{
    if (value >= 0x1p63)
        return INT64_MAX;
    double whole = floor(value), threshold = (double)(random >> 11) * 0x1p-53;
    return (int64_t)whole + (value - whole > threshold);
}

/* A row is rounded with the same random number in every profile of a run. So its cumulative values
 * never fall, and a row that has not changed cancels out in a difference. */
static struct profile_value value_of(const struct builder *builder,
                                     const struct recorded_process *process, size_t row,
                                     size_t type)
{
    uint64_t seed = hash_mix(builder->recording->run.started + (uint64_t)process->info.pid);
    struct estimate estimate = process->snapshot->rows.items[row].values[builder->ids[type]];
    return (struct profile_value){round_stochastically(estimate.value, hash_mix(seed + row)),
                                  estimate.variance};
}

/* Totals are sums of the rounded values, so that every format agrees with them. */
static void add_sample(struct builder *builder, const struct recorded_process *recorded,
                       size_t index, struct profile_process *process)
{
    struct profile *profile = builder->profile;
    const struct snapshot_row *row = &recorded->snapshot->rows.items[index];
    struct profile_sample sample = {
        .stack = locations_add_stack(builder->locations, row->stack),
        .values = xzalloc(profile->types.count, sizeof *sample.values),
        .sampled_calls = row->samples,
        .block_size = (int64_t)min_u64(row->size_class, INT64_MAX),
        .process = (uint32_t)(process - profile->processes.items),
    };
    for (size_t type = 0; type < profile->types.count; type++) {
        sample.values[type] = value_of(builder, recorded, index, type);
        struct estimate rounded = {(double)sample.values[type].value, sample.values[type].variance};
        estimate_add(&process->totals[type], rounded);
        estimate_add(&profile->totals[type], rounded);
    }
    VEC_PUSH(&profile->samples, sample);
}

static void widen_errors(const struct profile *profile, const struct sampling_info *sampling,
                         struct estimate *totals)
{
    for (size_t type = 0; type < profile->types.count; type++)
        totals[type] = sampling_widen_error(sampling, profile_type(profile, type), totals[type]);
}

static void add_process(struct builder *builder, const struct recorded_process *recorded)
{
    struct profile *profile = builder->profile;
    struct profile_process *process = profile_add_process(profile, &recorded->info);
    for (size_t row = 0; row < recorded->snapshot->rows.count; row++)
        add_sample(builder, recorded, row, process);
    if (recorded->info.crashed_thread)
        process->crash_stack = locations_add_stack(builder->locations, recorded->crash_stack);
    widen_errors(profile, &recorded->snapshot->sampling, process->totals);
    sampling_info_add(&profile->sampling, &recorded->snapshot->sampling);
}

static struct builder build(const struct profile_settings *settings, struct namer *namer,
                            const struct recording *recording, int process)
{
    bool has_all = process == ALL_PROCESSES;
    const struct recorded_process *first = &recording->processes.items[has_all ? 0 : process];
    struct profile *profile = profile_create();
    struct builder builder = {recording, profile,
                              .locations = locations_create(profile, namer, first->executable)};
    profile_set_run(profile, &recording->run);
    if (!has_all && recording->processes.count > 1)
        profile->run.timeline.count = 0; /* the timeline is of all the processes together */
    add_types(&builder, settings);
    for (size_t i = 0; i < (has_all ? recording->processes.count : 1); i++)
        add_process(&builder, first + i);
    locations_destroy(builder.locations);
    builder.locations = NULL;

    widen_errors(profile, &profile->sampling, profile->totals);
    profile->peak = sampling_widen_error(&profile->sampling, &SAMPLE_TYPES[PEAK_SPACE],
                                         has_all ? recording->peak
                                                 : snapshot_total(first->snapshot, PEAK_SPACE));
    wrappers_apply(settings->wrappers, profile);
    budgets_judge(settings->budgets, profile);
    comments_add(profile);
    return builder;
}

struct profile *builder_build(const struct profile_settings *settings, struct namer *namer,
                              const struct recording *recording, int process)
{
    return build(settings, namer, recording, process).profile;
}

/* Subtracts the row's earlier values from the sample's. Returns whether any of them has changed. */
static bool subtract_row(const struct builder *builder, const struct recorded_process *earlier,
                         size_t row, struct profile_sample *sample)
{
    if (!earlier || row >= earlier->snapshot->rows.count)
        return true;
    bool changed = false;
    for (size_t type = 0; type < builder->profile->types.count; type++) {
        if (profile_type(builder->profile, type)->kind == SAMPLE_PEAK)
            continue;
        sample->values[type].value -= value_of(builder, earlier, row, type).value;
        changed |= sample->values[type].value != 0;
    }
    return changed;
}

struct profile *builder_build_difference(const struct profile_settings *settings,
                                         struct namer *namer, const struct recording *recording,
                                         const struct recording *base)
{
    struct builder builder = build(settings, namer, recording, ALL_PROCESSES);
    struct profile *profile = builder.profile;
    struct profile_sample *sample = profile->samples.items; /* in the order of the rows */
    profile->samples.count = 0;
    for (size_t i = 0; i < recording->processes.count; i++) {
        const struct recorded_process *earlier =
            i < base->processes.count ? &base->processes.items[i] : NULL;
        for (size_t row = 0; row < recording->processes.items[i].snapshot->rows.count;
             row++, sample++) {
            if (subtract_row(&builder, earlier, row, sample))
                profile->samples.items[profile->samples.count++] = *sample;
            else
                profile_sample_release(sample);
        }
    }
    profile->difference_over = recording->run.duration - base->run.duration;
    profile_add_comment(profile, "difference over: %s",
                        units_duration(profile->difference_over).text);
    return profile;
}
