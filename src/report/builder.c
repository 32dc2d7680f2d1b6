#include "report/builder.h"

#include "base/hash.h"
#include "base/units.h"
#include "output/printable.h"
#include "report/comments.h"
#include "report/comparison/compare.h"
#include "report/ended/merged_profile.h"
#include "report/held_sites.h"
#include "report/locations.h"
#include "report/resident.h"
#include "report/suppressed.h"
#include "report/thread_profile.h"
#include "report/trends.h"
#include "report/walked.h"

struct builder {
    const struct recording *recording;
    struct profile *profile;
    struct locations *locations;
    enum sample_type_id ids[SAMPLE_TYPE_COUNT]; /* of the profile's types */
    struct pooled_sums sums;
};

static bool was_measured(const struct run_info *run, const struct sample_type *type)
{
    if (type->is_of_leaks)
        return run->checks_leaks;
    if (type == &SAMPLE_TYPES[RESIDENT_SPACE])
        return run->has_residency;
    if (run->is_inspection)
        return type->kind == SAMPLE_LIVE;
    return run->has_frees || !sample_type_needs_frees(type);
}

static void add_types(struct builder *builder, const struct profile_settings *settings)
{
    struct profile *profile = builder->profile;
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        struct sample_type type = SAMPLE_TYPES[id];
        if (!was_measured(&profile->run, &SAMPLE_TYPES[id]))
            continue;
        /* pprof merges and diffs only files with the same sample types, so types that Go's heap
         * profiles lack are written only on request. */
        type.in_pprof = type.is_standard || id == settings->default_type || type.is_of_leaks ||
                        (id == PEAK_SPACE && settings->peak_in_pprof);
        builder->ids[profile->types.count] = id;
        VEC_PUSH(&profile->types, type);
    }
    profile->default_type = profile_find_type(profile, settings->default_type);
    if (profile->default_type == NO_TYPE) /* leaks are not known before the end */
        profile->default_type = profile_find_type(profile, INUSE_SPACE);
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
                                     const struct recorded_process *process,
                                     const struct snapshot_row *row, size_t type)
{
    uint64_t seed = hash_mix(builder->recording->run.started + (uint64_t)process->info.pid);
    struct estimate estimate = row->values[builder->ids[type]];
    return (struct profile_value){round_stochastically(estimate.value, hash_mix(seed + row->id)),
                                  estimate.variance, estimate.seen};
}

/* Adds a sample to the newest process. With `before`, the same row in an earlier recording, the
 * sample has the change since then, and is left out if there is none. */
static void add_sample(struct builder *builder, const struct recorded_process *recorded,
                       const struct snapshot_row *row, const struct snapshot_row *before)
{
    struct profile *profile = builder->profile;
    struct profile_value values[SAMPLE_TYPE_COUNT];
    bool changed = !before;
    for (size_t type = 0; type < profile->types.count; type++) {
        values[type] = value_of(builder, recorded, row, type);
        if (before && profile_type(profile, type)->kind != SAMPLE_PEAK) {
            values[type].value -= value_of(builder, recorded, before, type).value;
            changed |= values[type].value != 0;
        }
    }
    if (changed)
        VEC_PUSH(&profile->samples,
                 {
                     .stack = locations_add_stack(builder->locations, row->stack),
                     .values = xcopy(values, profile->types.count * sizeof *values),
                     .sampled_calls = row->samples,
                     .block_size = (int64_t)min_u64(row->size_class, INT64_MAX),
                     .process = (uint32_t)(profile->processes.count - 1),
                     .row = row->id,
                     .thread = row->thread ? profile_add_string(profile, row->thread) : 0,
                 });
}

/* `earlier` is the process's snapshot in the base of a difference, or NULL. */
static void add_samples(struct builder *builder, const struct recorded_process *recorded,
                        struct snapshot *earlier)
{
    static const snapshot_row_list NO_ROWS;
    const snapshot_row_list *old_rows = earlier ? snapshot_rows(earlier) : &NO_ROWS;
    struct map unmatched = MAP_OF(const struct snapshot_row *);
    VEC_EACH (old, old_rows)
        *(const struct snapshot_row **)map_insert(&unmatched, old->id) = old;
    VEC_EACH (row, snapshot_rows(recorded->snapshot)) {
        const struct snapshot_row *before = NULL;
        map_remove(&unmatched, row->id, (void *)&before);
        add_sample(builder, recorded, row, before);
    }
    VEC_EACH (old, old_rows) {
        struct snapshot_row gone = {old->id, old->stack, .size_class = old->size_class,
                                    .thread = old->thread};
        if (map_find(&unmatched, old->id))
            add_sample(builder, recorded, &gone, old);
    }
    map_clear(&unmatched);
}

/* A total is the sum of the rounded values, so that every format agrees with it. */
static void add_totals(struct builder *builder, const struct recorded_process *recorded,
                       struct profile_process *process)
{
    struct resident_extra resident = resident_extra_of(recorded);
    resident_extra_add(&builder->sums.resident, resident);
    for (size_t type = 0; type < builder->profile->types.count; type++) {
        if (profile_type_is_walked(builder->profile, type)) {
            process->totals[type] = walked_total(builder->profile, &process->info, type);
            continue;
        }
        struct estimate sum = {0};
        double rounded = 0;
        VEC_EACH (row, snapshot_rows(recorded->snapshot)) {
            estimate_add(&sum, row->values[builder->ids[type]]);
            rounded += (double)value_of(builder, recorded, row, type).value;
        }
        process->totals[type] = amount_with_value(
            sampling_bound_total(&process->sampling, profile_type(builder->profile, type), sum),
            rounded);
        if (builder->ids[type] == RESIDENT_SPACE)
            process->totals[type] = resident_total(resident, process->totals[type]);
        estimate_add(&builder->sums.blocks[type], sum);
    }
}

static struct profile_stack add_stack_if_any(struct builder *builder, struct stack_trace stack)
{
    return stack.depth ? locations_add_stack(builder->locations, stack) : (struct profile_stack){0};
}

static void add_last_stacks(struct builder *builder, const struct recorded_process *recorded,
                            struct profile_process *process)
{
    if (recorded->info.crashed_thread)
        process->crash_stack = locations_add_stack(builder->locations, recorded->crash_stack);
    process->allocating_stack = add_stack_if_any(builder, recorded->allocating_stack);
    process->freeing_stack = add_stack_if_any(builder, recorded->freeing_stack);
    VEC_EACH (thread, &recorded->threads) {
        struct profile_stack stack = locations_add_stack(builder->locations, thread->stack);
        make_printable(VEC_PUSH(&process->threads, {thread->info, stack})->info.name);
    }
}

/* `earlier` is the process in the base of a difference, or NULL. */
static void add_process(struct builder *builder, const struct recorded_process *recorded,
                        const struct recorded_process *earlier)
{
    struct profile *profile = builder->profile;
    struct profile_process *process = profile_add_process(profile, &recorded->info);
    size_t first_sample = profile->samples.count;
    if (recorded->executable)
        process->executable = profile_add_string(profile, recorded->executable->path);
    if (!profile->run.is_inspection) {
        process->sampling = recorded->snapshot->sampling;
        sampling_info_add(&profile->sampling, &process->sampling);
        add_samples(builder, recorded, earlier ? earlier->snapshot : NULL);
    }
    walked_add_samples(profile, builder->locations, first_sample);
    resident_add_samples(profile, builder->locations, recorded, 1);
    if (earlier)
        resident_add_samples(profile, builder->locations, earlier, -1);
    add_totals(builder, recorded, process);
    add_last_stacks(builder, recorded, process);
}

static struct amount sum_of_processes(const struct builder *builder, size_t type)
{
    const struct profile *profile = builder->profile;
    if (profile->processes.count == 1)
        return profile->processes.items[0].totals[type];
    if (profile_type_is_walked(profile, type))
        return walked_sum(profile, type);
    struct amount summed = {0};
    VEC_EACH (process, &profile->processes) {
        summed.value += process->totals[type].value;
        summed.high += process->totals[type].high;
    }
    return pooled_total(&profile->sampling, builder->ids[type], builder->sums.blocks[type],
                        builder->sums.resident, summed);
}

/* It is at least the peak of each process, and at most the sum of their peaks. */
static struct amount peak_of_all(const struct builder *builder)
{
    const struct profile *profile = builder->profile;
    size_t type = profile_find_type(profile, PEAK_SPACE);
    if (type == NO_TYPE || profile->processes.count == 1)
        return profile_total(profile, PEAK_SPACE);
    struct sampling_info sampling = profile->sampling;
    sampling.peak = builder->recording->peak;
    struct amount peak =
        sampling_bound_total(&sampling, profile_type(profile, type), (struct estimate){0});
    double value = floor(peak.value);
    VEC_EACH (process, &profile->processes) {
        struct amount own = process->highest ? process->highest[type].whole : process->totals[type];
        value = fmax(value, own.value);
        peak.floor = fmax(peak.floor, own.floor);
    }
    peak.low = fmax(peak.low, peak.floor);
    peak = amount_with_value(peak, fmin(value, profile->totals[type].value));
    return amount_at_most(peak, profile->totals[type].high);
}

/* The same process in another recording, or NULL. `other` may be NULL. `next` starts at 0, and the
 * processes must be asked for in their order. */
static const struct recorded_process *find_same(const struct recording *other, uint64_t serial,
                                                size_t *next)
{
    while (other && *next < other->processes.count &&
           other->processes.items[*next].serial <= serial) {
        if (other->processes.items[(*next)++].serial == serial)
            return &other->processes.items[*next - 1];
    }
    return NULL;
}

/* For a difference. All NULL is none. */
struct difference_base {
    const struct recording *recording;
    const struct merged *merged; /* see merged_rows_before() */
};

/* The processes, their samples and the totals. */
static struct profile *build_figures(const struct profile_settings *settings, struct namer *namer,
                                     const struct recording *recording, struct difference_base base,
                                     int process)
{
    bool has_all = process == ALL_PROCESSES;
    const struct recorded_process *first = &recording->processes.items[has_all ? 0 : process];
    struct profile *profile = profile_create();
    struct builder builder = {recording, profile,
                              .locations = locations_create(profile, namer, first->executable)};
    struct run_info run = recording->run;
    if (!has_all)
        run.timeline = first->timeline;
    profile_set_run(profile, &run);
    add_types(&builder, settings);
    for (size_t i = 0, next = 0; i < (has_all ? recording->processes.count : 1); i++)
        add_process(&builder, first + i, find_same(base.recording, first[i].serial, &next));
    locations_destroy(builder.locations);
    if (has_all)
        merged_profile_add_groups(profile, recording->merged, base.merged, &builder.sums);

    for (size_t type = 0; type < profile->types.count; type++)
        profile->totals[type] = sum_of_processes(&builder, type);
    profile->peak = peak_of_all(&builder);
    suppressed_mark(settings->suppressions, profile);
    walked_add_warnings(profile);
    return profile;
}

static struct profile *build(const struct profile_settings *settings, struct namer *namer,
                             const struct recording *recording, struct difference_base base,
                             int process)
{
    bool has_all = process == ALL_PROCESSES;
    struct profile *profile = build_figures(settings, namer, recording, base, process);
    if (!profile->run.is_inspection) /* a class such as std::thread is no wrapper */
        wrappers_apply(settings->wrappers, profile);
    held_sites_find(profile);
    if (!base.recording && !profile->run.is_inspection)
        trends_find(profile, &recording->processes.items[has_all ? 0 : process]);
    bool is_whole_run =
        has_all || (recording->processes.count == 1 && !recording->processes.items[0].serial);
    if (!base.recording && is_whole_run)
        compare_with_baseline(settings->baseline, profile);
    budgets_judge(settings->budgets, profile);
    if (has_all)
        merged_profile_add_warnings(profile, recording->merged);
    comments_add(profile);
    return profile;
}

struct profile *builder_build_figures(const struct profile_settings *settings, struct namer *namer,
                                      const struct recording *recording)
{
    return build_figures(settings, namer, recording, (struct difference_base){0}, ALL_PROCESSES);
}

/* What the processes that are merged in `recording` had in `base`. NULL if there are none. */
static struct merged *merged_in_base(const struct profile_settings *settings, struct namer *namer,
                                     const struct recording *recording,
                                     const struct recording *base)
{
    if (!recording->merged)
        return NULL;
    struct recording since = {.run = base->run};
    size_t next = 0;
    VEC_EACH (process, &base->processes) {
        if (!find_same(recording, process->serial, &next))
            VEC_PUSH(&since.processes, *process);
    }
    struct profile *profile =
        since.processes.count ? builder_build_figures(settings, namer, &since) : profile_create();
    struct merged *merged = merged_rows_before(recording->merged, base->merged, &since, profile);
    profile_destroy(profile);
    VEC_FREE(&since.processes);
    return merged;
}

struct profile *builder_build(const struct profile_settings *settings, struct namer *namer,
                              const struct recording *recording, int process)
{
    return recording->run.is_thread_dump
               ? thread_profile_build(namer, recording)
               : build(settings, namer, recording, (struct difference_base){0}, process);
}

struct profile *builder_build_difference(const struct profile_settings *settings,
                                         struct namer *namer, const struct recording *recording,
                                         const struct recording *base)
{
    struct merged *merged = merged_in_base(settings, namer, recording, base);
    struct profile *profile =
        build(settings, namer, recording, (struct difference_base){base, merged}, ALL_PROCESSES);
    merged_release(merged);
    profile->difference_over = recording->run.duration - base->run.duration;
    profile_add_comment(profile, "difference over: %s",
                        units_duration(profile->difference_over).text);
    return profile;
}
