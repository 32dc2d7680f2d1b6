#include "report/walked.h"

#include "output/describe_account.h"
#include "output/printable.h"

static void add_value(const struct profile *profile, struct profile_sample *sample,
                      enum sample_type_id id, uint64_t amount)
{
    size_t type = profile_find_type(profile, id);
    if (type == NO_TYPE)
        return;
    struct profile_value *value = &sample->values[type];
    value->value = profile_sum(value->value, (int64_t)min_u64(amount, INT64_MAX));
    value->seen = (double)value->value;
}

/* Moves the share from `rest` to the sample, so that the samples add up to the walk's total. */
static void add_leaked(const struct profile *profile, struct profile_sample *sample,
                       struct block_count share, struct block_count *rest)
{
    uint64_t blocks = min_u64(share.blocks, rest->blocks),
             bytes = min_u64(share.bytes, rest->bytes);
    add_value(profile, sample, LEAKED_OBJECTS, blocks);
    add_value(profile, sample, LEAKED_SPACE, bytes);
    rest->blocks -= blocks;
    rest->bytes -= bytes;
}

/* Its stack has room for `depth` locations, and its values are zero. */
static struct profile_sample *add_sample(struct profile *profile, uint32_t depth)
{
    return VEC_PUSH(&profile->samples,
                    {
                        .stack = {xzalloc(depth, sizeof(uint32_t)), .depth = depth},
                        .values = xzalloc(profile->types.count, sizeof(struct profile_value)),
                        .process = (uint32_t)(profile->processes.count - 1),
                    });
}

static struct profile_sample *add_path(struct profile *profile, struct locations *locations,
                                       const struct heap_findings *findings, uint32_t leaf)
{
    const struct held_path *paths = findings->paths.items;
    uint32_t depth = 0, frame = 0;
    for (uint32_t step = leaf; step != NO_PATH; step = paths[step].parent)
        depth++;
    struct profile_sample *sample = add_sample(profile, depth);
    for (uint32_t step = leaf; step != NO_PATH; step = paths[step].parent)
        sample->stack.locations[frame++] = locations_add_name(locations, paths[step].name);
    return sample;
}

static void add_paths(struct profile *profile, struct locations *locations,
                      const struct heap_findings *findings, struct block_count *leaked)
{
    VEC_EACH (path, &findings->paths) {
        if (!path->count.blocks && !path->count.bytes)
            continue;
        struct profile_sample *sample =
            add_path(profile, locations, findings, (uint32_t)(path - findings->paths.items));
        add_value(profile, sample, INUSE_OBJECTS, path->count.blocks);
        add_value(profile, sample, INUSE_SPACE, path->count.bytes);
        if (path->is_leaked)
            add_leaked(profile, sample, path->count, leaked);
    }
}

static void add_leaks_of_rows(struct profile *profile, size_t first,
                              const struct heap_findings *findings, struct block_count *leaked)
{
    struct map by_row = MAP_OF(struct block_count);
    VEC_EACH (finding, &findings->samples) {
        if (finding->row)
            block_count_add(map_insert(&by_row, finding->row), finding->leaked);
    }
    for (size_t i = first; i < profile->samples.count; i++) {
        const struct block_count *share = map_find(&by_row, profile->samples.items[i].row);
        if (share)
            add_leaked(profile, &profile->samples.items[i], *share, leaked);
    }
    map_clear(&by_row);
}

void walked_add_samples(struct profile *profile, struct locations *locations, size_t first)
{
    const struct heap_findings *findings =
        profile->processes.items[profile->processes.count - 1].info.findings;
    if (!findings)
        return;
    struct block_count leaked = findings->leaks.leaked;
    if (profile->run.is_inspection)
        add_paths(profile, locations, findings, &leaked);
    else
        add_leaks_of_rows(profile, first, findings, &leaked);
    if (!profile->run.checks_leaks || (!leaked.blocks && !leaked.bytes))
        return;
    struct profile_sample *stackless = add_sample(profile, 1);
    stackless->stack.locations[0] = locations_add_name(locations, UNREACHABLE_NAME);
    add_leaked(profile, stackless, leaked, &leaked);
}

struct amount walked_total(const struct profile *profile, const struct process_info *process,
                           size_t type)
{
    const struct heap_findings *findings = process->findings;
    if (!findings)
        return (struct amount){.is_incomplete = true};
    bool of_leaks = profile_type(profile, type)->is_of_leaks;
    struct block_count count = of_leaks ? findings->leaks.leaked : findings->total;
    double value =
        (double)(sample_type_is_in_bytes(profile_type(profile, type)) ? count.bytes : count.blocks);
    return (struct amount){
        .value = value,
        .low = of_leaks && findings->leaks.verdict == LEAKS_UNSETTLED ? 0 : value,
        .high = value,
        .is_likely = of_leaks && findings->leaks.verdict != LEAKS_EXACT,
        .is_incomplete = (of_leaks ? process_leaks_gap : process_census_gap)(process) != NULL,
    };
}

struct amount walked_sum(const struct profile *profile, size_t type)
{
    struct amount sum = {0};
    VEC_EACH (process, &profile->processes) {
        struct amount part = process->totals[type];
        sum.value += part.value;
        sum.low += part.low;
        sum.high += part.high;
        sum.is_likely |= part.is_likely;
        sum.is_incomplete |= part.is_incomplete;
    }
    return sum;
}

static bool is_same_reason(const char *reason, const char *other)
{
    return other && strcmp(reason, other) == 0;
}

static void add_warnings(struct profile *profile, const struct process_info *process)
{
    struct warnings *warnings = &profile->run.warnings;
    const struct heap_findings *findings = process->findings;
    /* An attach did not ask for the account, so there its note is no warning. */
    char *note = profile->run.is_inspection ? describe_account_note(&process->memory) : NULL;
    if (note)
        warnings_add(warnings, "%s", note);
    free(note);
    if (!findings)
        return;
    char *whose = profile->processes.count > 1 ? xformat("%d (%s): ", process->pid, process->name)
                                               : xstring("");
    const char *reason = findings->no_holders_reason;
    if (reason && !is_same_reason(reason, process->memory.note) &&
        (profile->run.is_inspection || !is_same_reason(reason, findings->leaks.reason)))
        warnings_add(warnings, "%sthe holders are unknown: %s", whose, reason);
    VEC_EACH (warning, &findings->warnings)
        warnings_add(warnings, "%s%s", whose, *warning);
    free(whose);
}

void walked_add_warnings(struct profile *profile)
{
    size_t before = profile->run.warnings.count;
    VEC_EACH (process, &profile->processes)
        add_warnings(profile, &process->info);
    for (size_t i = before; i < profile->run.warnings.count; i++)
        make_printable(profile->run.warnings.items[i]);
}
