#include "report/ended/merged_profile.h"

#include <stdio.h>

#include "report/ended/groups.h"

struct adding {
    struct profile *profile;
    const struct group_table *table;
    struct location_source names;
    enum sample_type_id ids[SAMPLE_TYPE_COUNT]; /* of the profile's types */
    struct pooled_sums *sums;
};

static const char *text_of(const struct adding *adding, string_id id)
{
    return profile_string(adding->table->names.profile, id);
}

/* A group has the verdict on its leaks and their sums, but no census. */
static void add_findings(const struct adding *adding, const struct group_traits *traits,
                         const struct merged_group *group, struct process_info *info)
{
    const char *gap = text_of(adding, traits->leaks_gap);
    if (traits->leak_verdict == LEAKS_UNDECIDED) {
        info->findings = heap_findings_undecided(gap);
        return;
    }
    info->findings = heap_findings_create();
    info->findings->leaks = (struct leak_findings){traits->leak_verdict, .leaked = group->leaked,
                                                   .doubtful = group->doubtful};
    info->memory.is_partial = traits->leaks_gap != 0;
    snprintf(info->memory.note, sizeof info->memory.note, "%s", gap);
}

static struct profile_process *add_process(struct adding *adding, size_t index,
                                           const struct merged_group *group)
{
    const struct group_traits *traits = group_table_traits(adding->table, index);
    const char *name = text_of(adding, traits->name);
    struct process_info info = {
        .name = xstring(name),
        .command = xformat("merged group of %u (%s)", group->count, name),
        .was_profiled = traits->was_profiled,
        .ending = {traits->has_ended, traits->wait_status, .was_given_up = !traits->has_ended},
        .merged_count = group->count,
    };
    if (adding->profile->run.checks_leaks)
        add_findings(adding, traits, group, &info);
    struct profile_process *process = profile_add_process(adding->profile, &info);
    process_info_release(&info);
    process->executable = location_source_string(&adding->names, traits->executable);
    process->sampling = group->sampling;
    process->sampling.is_too_young = traits->is_too_young;
    sampling_info_add(&adding->profile->sampling, &process->sampling);
    return process;
}

/* `group` may be NULL. */
static const struct merged_row *row_at(const struct merged_group *group, size_t number)
{
    static const struct merged_row EMPTY;
    return group && number < group->rows.count ? pages_read(&group->rows, number) : &EMPTY;
}

/* A row with nothing to show is left out: as in any difference, a peak alone is no change. */
static void add_sample(struct adding *adding, size_t index, size_t number,
                       const struct merged_row *row, const struct merged_row *before)
{
    struct profile *profile = adding->profile;
    struct profile_value values[SAMPLE_TYPE_COUNT];
    bool is_shown = !before && row->sampled_calls;
    for (size_t type = 0; type < profile->types.count; type++) {
        values[type] = row->values[adding->ids[type]];
        if (before && profile_type(profile, type)->kind == SAMPLE_PEAK)
            continue;
        values[type].value -= before ? before->values[adding->ids[type]].value : 0;
        is_shown |= values[type].value != 0;
    }
    if (!is_shown)
        return;
    struct profile_sample sample = group_table_sample(adding->table, index, number, &adding->names);
    sample.values = xcopy(values, profile->types.count * sizeof *values);
    sample.sampled_calls = row->sampled_calls;
    sample.process = (uint32_t)(profile->processes.count - 1);
    VEC_PUSH(&profile->samples, sample);
}

struct amount pooled_total(const struct sampling_info *sampling, enum sample_type_id id,
                           struct estimate blocks, struct resident_extra resident,
                           struct amount summed)
{
    struct amount total = sampling_bound_total(sampling, &SAMPLE_TYPES[id], blocks);
    if (id == RESIDENT_SPACE)
        total = resident_total(resident, total);
    return amount_at_most(amount_with_value(total, summed.value), summed.high);
}

static struct amount total_of(struct adding *adding, size_t index, const struct merged_group *group,
                              size_t type)
{
    enum sample_type_id id = adding->ids[type];
    struct amount summed = group->totals[id];
    if (profile_type_is_walked(adding->profile, type))
        return summed;
    struct estimate sum = {0};
    for (size_t number = 0; number < group->rows.count; number++) {
        struct profile_value value = row_at(group, number)->values[id];
        if (group_table_row(adding->table, index, number)->kind == ROW_OF_BLOCKS)
            estimate_add(&sum, (struct estimate){(double)value.value, value.variance, value.seen});
    }
    estimate_add(&adding->sums->blocks[type], sum);
    return pooled_total(&group->sampling, id, sum, group->resident, summed);
}

static void add_group(struct adding *adding, size_t index, const struct merged_group *group,
                      const struct merged *before)
{
    struct profile_process *process = add_process(adding, index, group);
    size_t types = adding->profile->types.count;
    process->highest = xzalloc(types, sizeof *process->highest);
    for (size_t type = 0; type < types; type++) {
        process->totals[type] = total_of(adding, index, group, type);
        process->highest[type] = group->highest[adding->ids[type]];
    }
    resident_extra_add(&adding->sums->resident, group->resident);

    const struct merged_group *earlier =
        before && index < before->groups.count ? before->groups.items[index] : NULL;
    size_t rows = max_u64(group->rows.count, earlier ? earlier->rows.count : 0);
    for (size_t number = 0; number < rows; number++)
        add_sample(adding, index, number, row_at(group, number),
                   before ? row_at(earlier, number) : NULL);
}

void merged_profile_add_groups(struct profile *profile, const struct merged *merged,
                               const struct merged *before, struct pooled_sums *sums)
{
    if (!merged)
        return;
    pthread_mutex_lock(&merged->table->lock);
    struct location_table names = {.profile = profile};
    struct adding adding = {profile, merged->table,
                            location_source_open(&names, merged->table->names.profile),
                            .sums = sums};
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        if (profile_find_type(profile, id) != NO_TYPE)
            adding.ids[profile_find_type(profile, id)] = id;
    }
    for (size_t index = 0; index < merged->groups.count; index++) {
        if (merged->groups.items[index])
            add_group(&adding, index, merged->groups.items[index], before);
    }
    location_source_close(&adding.names);
    location_table_release(&names);
    pthread_mutex_unlock(&merged->table->lock);
}

void merged_profile_add_warnings(struct profile *profile, const struct merged *merged)
{
    if (!merged)
        return;
    warnings_add_all(&profile->run.warnings, &merged->warnings);
}

void merged_profile_name_addresses(struct profile *profile, const struct merged *merged,
                                   const uint64_t *addresses, size_t count)
{
    if (!merged)
        return;
    struct map wanted = MAP_OF(bool);
    for (size_t i = 0; i < count; i++) {
        if (addresses[i])
            map_insert(&wanted, addresses[i]);
    }
    pthread_mutex_lock(&merged->table->lock);
    const struct profile *known = merged->table->names.profile;
    struct location_table names = {.profile = profile};
    struct location_source source = location_source_open(&names, known);
    for (uint32_t id = 1; id <= known->locations.count; id++) {
        uint64_t address = profile_location(known, id)->address;
        if (!address || !map_remove(&wanted, address, NULL))
            continue;
        uint32_t location = location_source_location(&source, id);
        VEC_PUSH(&profile->samples, {.stack = {xcopy(&location, sizeof location), .depth = 1}});
    }
    location_source_close(&source);
    location_table_release(&names);
    pthread_mutex_unlock(&merged->table->lock);
    map_clear(&wanted);
}
