#include "report/ended/groups.h"

#include "report/figures.h"

/* Lower bounds are compared as they would be judged among so many figures. */
#define MANY_FIGURES 100000

static struct merged *copy_with(struct group_table *table, const struct merged *merged)
{
    struct merged *copy = xzalloc(1, sizeof *copy);
    copy->owners = 1;
    copy->table = table;
    if (!merged)
        return copy;
    copy->counts = merged->counts;
    copy->rows = merged->rows;
    copy->frames = merged->frames;
    warnings_add_all(&copy->warnings, &merged->warnings);
    VEC_EACH (group, &merged->groups) {
        struct merged_group *own =
            *VEC_PUSH(&copy->groups, *group ? xcopy(*group, sizeof **group) : NULL);
        if (own)
            own->rows = pages_share(&(*group)->rows);
    }
    return copy;
}

static struct group_table *share_table(const struct merged *merged)
{
    merged->table->owners++;
    return merged->table;
}

struct merged *merged_copy(const struct merged *merged)
{
    return copy_with(merged ? share_table(merged) : group_table_create(), merged);
}

struct merged *merged_share(struct merged *merged)
{
    if (merged)
        merged->owners++;
    return merged;
}

void merged_release(struct merged *merged)
{
    if (!merged || --merged->owners > 0)
        return;
    VEC_EACH (group, &merged->groups) {
        if (*group)
            pages_clear(&(*group)->rows);
        free(*group);
    }
    VEC_FREE(&merged->groups);
    warnings_release(&merged->warnings);
    group_table_release(merged->table);
    free(merged);
}

struct merged_counts merged_counts(const struct merged *merged)
{
    return merged ? merged->counts : (struct merged_counts){0};
}

void merged_measure(const struct merged *merged, uint64_t *rows, uint64_t *frames)
{
    *rows = merged ? merged->rows : 0;
    *frames = merged ? merged->frames : 0;
}

static struct merged_group *group_at(struct merged *merged, size_t index)
{
    while (merged->groups.count <= index)
        VEC_PUSH(&merged->groups, NULL);
    struct merged_group **group = &merged->groups.items[index];
    if (!*group) {
        *group = xzalloc(1, sizeof **group);
        (*group)->rows = PAGES_OF(struct merged_row);
    }
    return *group;
}

/* ---- Rows */

static void add_sample(struct merged *merged, size_t index, struct location_source *source,
                       const size_t *types, const struct profile_sample *sample)
{
    struct merged_group *group = group_at(merged, index);
    bool is_full = false;
    size_t number = group_table_find_row(merged->table, index, source, sample, &is_full);
    if (is_full && !group->sampling.has_too_many_stacks)
        warnings_add(&merged->warnings, "the merged processes had too many distinct stacks, so "
                                        "the later ones are under [too many stacks]");
    group->sampling.has_too_many_stacks |= is_full;
    while (group->rows.count <= number) {
        pages_append(&group->rows);
        merged->rows++;
        merged->frames += sample->stack.depth;
    }
    struct merged_row *row = pages_write(&group->rows, number);
    row->sampled_calls += sample->sampled_calls;
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        if (types[id] != NO_TYPE)
            profile_value_add(&row->values[id], sample->values[types[id]]);
    }
}

/* Adds the samples of those processes that have a group. */
static void add_samples(struct merged *merged, const struct recording *recording,
                        const struct profile *profile)
{
    size_t types[SAMPLE_TYPE_COUNT];
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++)
        types[id] = profile_find_type(profile, id);
    struct location_source source = location_source_open(&merged->table->names, profile);
    VEC_EACH (sample, &profile->samples) {
        size_t group = recording->processes.items[sample->process].handle->group;
        if (group)
            add_sample(merged, group - 1, &source, types, sample);
    }
    location_source_close(&source);
}

struct merged *merged_rows_before(const struct merged *later, const struct merged *earlier,
                                  const struct recording *recording, const struct profile *profile)
{
    struct merged *merged = copy_with(share_table(later), earlier);
    pthread_mutex_lock(&merged->table->lock);
    add_samples(merged, recording, profile);
    pthread_mutex_unlock(&merged->table->lock);
    return merged;
}

/* ---- The figures of each process */

/* `highest` keeps the value with the highest lower bound, the highest upper bound, and every
 * caveat. Returns whether the value is now that of `amount`. */
static bool include(struct amount *highest, struct amount amount, const struct sample_type *type,
                    bool is_first)
{
    double low = sampling_bound_among(type, amount, MANY_FIGURES).low,
           highest_low = sampling_bound_among(type, *highest, MANY_FIGURES).low;
    bool is_higher =
        is_first || (low != highest_low ? low > highest_low : amount.value > highest->value);
    struct amount result = is_higher ? amount : *highest, other = is_higher ? *highest : amount;
    double most = fmax(result.high + result.if_tiny, other.high + other.if_tiny);
    result.high = fmax(result.high, other.high);
    result.if_tiny = most - result.high;
    *highest = amount_with_caveats(result, other);
    return is_higher;
}

static void add_figures(struct merged_group *group, const struct profile *profile,
                        const struct profile_process *process)
{
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        size_t type = profile_find_type(profile, id);
        if (type == NO_TYPE)
            continue;
        struct highest_figure *highest = &group->highest[id];
        struct amount judged = profile_unsuppressed(process, type);
        amount_add(&group->totals[id], process->totals[type]);
        if (include(&highest->whole, process->totals[type], &SAMPLE_TYPES[id], !group->count))
            highest->whole_pid = process->info.pid;
        if (include(&highest->unsuppressed, judged, &SAMPLE_TYPES[id], !group->count))
            highest->unsuppressed_pid = process->info.pid;
        highest->of_any_age = fmax(highest->of_any_age, figures_of_any_age(profile, type, process));
        highest->sampled += amount_is_sampled(judged);
    }
}

static void add_process(struct merged_group *group, const struct recorded_process *recorded,
                        const struct profile *profile, const struct profile_process *process)
{
    add_figures(group, profile, process);
    sampling_info_add(&group->sampling, &process->sampling);
    resident_extra_add(&group->resident, resident_extra_of(recorded));
    if (process->info.findings) {
        block_count_add(&group->leaked, process->info.findings->leaks.leaked);
        block_count_add(&group->doubtful, process->info.findings->leaks.doubtful);
    }
    group->count++;
}

static void count_process(struct merged_counts *counts, const struct recorded_process *process)
{
    counts->processes++;
    counts->unprofiled += !process->info.was_profiled;
    counts->unfinished += process->info.was_profiled && !process->info.ending.known;
    counts->unread += !process->residency;
    counts->incomplete += process->residency && process->residency->is_incomplete;
    counts->samples += process->snapshot->sampling.samples;
}

void merged_add(struct merged *merged, const struct recording *recording,
                const struct profile *profile, const bool *may_merge)
{
    pthread_mutex_lock(&merged->table->lock);
    for (size_t i = 0; i < recording->processes.count; i++) {
        const struct recorded_process *recorded = &recording->processes.items[i];
        const struct profile_process *process = &profile->processes.items[i];
        if (!may_merge[i])
            continue;
        bool is_example;
        size_t group = group_table_find_group(merged->table, profile, process, &is_example);
        if (is_example)
            continue;
        recorded->handle->group = group + 1;
        add_process(group_at(merged, group), recorded, profile, process);
        count_process(&merged->counts, recorded);
    }
    add_samples(merged, recording, profile);
    pthread_mutex_unlock(&merged->table->lock);
    warnings_add_all(&merged->warnings, &profile->run.warnings);
}
