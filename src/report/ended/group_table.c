#include "report/ended/group_table.h"

#include "report/locations.h"

/* Beyond so many groups, programs are not told apart. */
#define MAX_GROUPS 1000
#define OTHER_PROGRAMS "[other programs]"

/* Of all the groups together. */
#define MAX_ROWS 100000

_Static_assert(sizeof(struct group_traits) == 32 && sizeof(struct row_traits) == 16, "padding");

struct group_table *group_table_create(void)
{
    struct group_table table = {1, PTHREAD_MUTEX_INITIALIZER,
                                .names = {profile_create(), .ignores_load_addresses = true}};
    return xcopy(&table, sizeof table);
}

void group_table_release(struct group_table *table)
{
    if (--table->owners > 0)
        return;
    VEC_EACH (rows, &table->rows)
        intern_clear(rows);
    VEC_FREE(&table->rows);
    intern_clear(&table->groups);
    profile_destroy(table->names.profile);
    location_table_release(&table->names);
    free(table);
}

/* ---- Groups */

/* All but its texts. */
static struct group_traits traits_of(const struct profile *profile,
                                     const struct profile_process *process)
{
    const struct process_info *info = &process->info;
    const struct sampling_info *sampling = &process->sampling;
    size_t leaked = profile_find_type(profile, LEAKED_SPACE);
    struct group_traits traits = {
        .wait_status = info->ending.wait_status,
        .leak_verdict = info->findings ? info->findings->leaks.verdict : LEAKS_NOT_CHECKED,
        .has_ended = info->ending.known,
        .was_profiled = info->was_profiled,
        .has_leaks = leaked != NO_TYPE && profile_unsuppressed(process, leaked).value > 0,
        .is_sampled = sampling_coarsest_rate(sampling, SAMPLE_PEAK) > 1,
        .has_losses = sampling->has_losses,
        .has_unseen_calls = sampling->has_unseen_calls,
        .is_too_young = sampling->is_too_young,
        .has_suppressed = process->unsuppressed != NULL,
    };
    size_t resident = profile_find_type(profile, RESIDENT_SPACE);
    traits.lacks_pages = resident != NO_TYPE && process->totals[resident].is_incomplete;
    memcpy(traits.has_unseen_frees, sampling->has_unseen_frees, sizeof traits.has_unseen_frees);
    return traits;
}

/* Without `may_add`, a text that the table lacks gives a string that no group or row has. */
static string_id find_text(const struct group_table *table, const char *text, bool may_add)
{
    struct profile *names = table->names.profile;
    size_t id = UINT32_MAX;
    if (may_add)
        return profile_add_string(names, text);
    intern_find(&names->strings, text, strlen(text), &id);
    return (string_id)id;
}

size_t group_table_find_group(struct group_table *table, const struct profile *profile,
                              const struct profile_process *process, bool *is_new)
{
    bool has_room = table->rows.count < MAX_GROUPS;
    const char *gap = process->info.findings ? process_leaks_gap(&process->info) : NULL;
    struct group_traits traits = traits_of(profile, process);
    traits.name = find_text(table, process->info.name, has_room);
    traits.executable = find_text(table, profile_string(profile, process->executable), has_room);
    traits.leaks_gap = gap ? find_text(table, gap, has_room) : 0;
    size_t group;
    if (!has_room && !intern_find(&table->groups, &traits, sizeof traits, &group)) {
        traits.name = find_text(table, OTHER_PROGRAMS, true);
        traits.executable = 0;
        traits.leaks_gap = gap ? find_text(table, "not all of their heaps were checked", true) : 0;
    }
    group = intern_add(&table->groups, &traits, sizeof traits);
    *is_new = group == table->rows.count;
    if (*is_new)
        VEC_PUSH(&table->rows, {0});
    return group;
}

/* ---- Rows */

static size_t size_with(size_t depth)
{
    return sizeof(struct row_traits) + depth * sizeof(uint32_t);
}

static uint32_t too_many_stacks(struct group_table *table)
{
    struct profile *own = profile_create();
    locations_set_synthetic(own, VEC_PUSH(&own->locations, {0}), FRAME_TOO_MANY);
    struct location_source source = location_source_open(&table->names, own);
    uint32_t id = location_source_location(&source, 1);
    location_source_close(&source);
    profile_destroy(own);
    return id;
}

size_t group_table_find_row(struct group_table *table, size_t group, struct location_source *source,
                            const struct profile_sample *sample, bool *is_full)
{
    bool has_room = table->row_count < MAX_ROWS;
    struct intern *rows = &table->rows.items[group];
    size_t size = size_with(sample->stack.depth), row;
    struct row_traits *traits = xzalloc(1, size);
    *traits = (struct row_traits){
        sample->block_size,
        find_text(table, profile_string(source->profile, sample->thread), has_room),
        (uint8_t)sample->stack.end,
        sample->cause,
        sample->is_mapping ? ROW_OF_MAPPINGS
        : sample->row      ? ROW_OF_BLOCKS
                           : ROW_OF_STACKLESS_LEAKS,
        .is_suppressed = sample->is_suppressed,
    };
    for (size_t i = 0; i < sample->stack.depth; i++)
        traits->locations[i] = location_source_location(source, sample->stack.locations[i]);
    if (!has_room && !intern_find(rows, traits, size, &row)) {
        *is_full = true;
        if (!table->too_many)
            table->too_many = too_many_stacks(table);
        traits->thread = 0;
        traits->stack_end = STACK_COMPLETE;
        traits->locations[0] = table->too_many;
        size = size_with(1);
    }
    size_t before = rows->entries.count;
    row = intern_add(rows, traits, size);
    table->row_count += rows->entries.count - before;
    free(traits);
    return row;
}

struct profile_sample group_table_sample(const struct group_table *table, size_t group, size_t row,
                                         struct location_source *source)
{
    const struct row_traits *traits = group_table_row(table, group, row);
    size_t size = table->rows.items[group].entries.items[row].size - size_with(0);
    struct profile_stack stack = {xzalloc(1, size), (uint32_t)(size / sizeof *stack.locations),
                                  .end = traits->stack_end};
    for (size_t i = 0; i < stack.depth; i++)
        stack.locations[i] = location_source_location(source, traits->locations[i]);
    return (struct profile_sample){
        .stack = stack,
        .block_size = traits->block_size,
        .is_suppressed = traits->is_suppressed,
        .row = traits->kind == ROW_OF_BLOCKS ? row + 1 : 0,
        .thread = location_source_string(source, traits->thread),
        .is_mapping = traits->kind == ROW_OF_MAPPINGS,
        .cause = traits->cause,
    };
}
