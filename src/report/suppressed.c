#include "report/suppressed.h"

/* ---- Matching */

/* One suppression, and what it says of each of the profile's strings. */
struct matcher {
    const struct suppressions *suppressions;
    size_t index;
    const struct profile *profile;
    enum {
        UNTRIED,
        MATCHES,
        DIFFERS
    } * results; /* by string id */
};

static bool matches(struct matcher *matcher, string_id name)
{
    if (name && matcher->results[name] == UNTRIED)
        matcher->results[name] = suppressions_match(matcher->suppressions, matcher->index,
                                                    profile_string(matcher->profile, name))
                                     ? MATCHES
                                     : DIFFERS;
    return matcher->results[name] == MATCHES;
}

/* Gives the name that matches, or 0. */
static string_id match_location(struct matcher *matcher, const struct profile_location *location)
{
    const struct profile *profile = matcher->profile;
    if (location->is_synthetic && !profile->run.is_inspection)
        return 0;
    for (size_t i = 0; i < location->line_count; i++) {
        const struct profile_function *function =
            profile_function(profile, location->lines[i].function);
        if (matches(matcher, function->name))
            return function->name;
        if (matches(matcher, function->file))
            return function->file;
    }
    string_id module = location->mapping ? profile_mapping(profile, location->mapping)->file : 0;
    return matches(matcher, module) ? module : 0;
}

static string_id match_sample(struct matcher *matcher, const struct profile_sample *sample)
{
    const struct profile *profile = matcher->profile;
    for (size_t frame = 0; frame < sample->stack.depth; frame++) {
        string_id name =
            match_location(matcher, profile_location(profile, sample->stack.locations[frame]));
        if (name)
            return name;
    }
    /* A sample of blocks that comes from no row has leaks with no stack. */
    string_id executable = sample->row || sample->is_mapping
                               ? 0
                               : profile->processes.items[sample->process].executable;
    return matches(matcher, executable) ? executable : 0;
}

static void apply(const struct suppressions *suppressions, size_t index, struct profile *profile)
{
    struct profile_suppression result = {
        .pattern = profile_add_string(profile, suppressions_pattern(suppressions, index))};
    struct matcher matcher = {suppressions, index, profile,
                              xzalloc(profile->strings.entries.count, sizeof *matcher.results)};
    struct intern stacks = {0}; /* a stack has a sample for each size class */
    VEC_EACH (sample, &profile->samples) {
        string_id name = match_sample(&matcher, sample);
        if (!name)
            continue;
        sample->is_suppressed = true;
        result.first_match = result.first_match ? result.first_match : name;
        intern_add(&stacks, sample->stack.locations, sample->stack.depth * sizeof(uint32_t));
        for (size_t type = 0; type < profile->types.count; type++)
            result.values[type] = profile_sum(result.values[type], sample->values[type].value);
    }
    result.stacks = stacks.entries.count;
    VEC_PUSH(&profile->suppressions, result);
    intern_clear(&stacks);
    free(matcher.results);
}

/* ---- What is left */

/* `sum` is that of the process's samples that are not suppressed. */
static struct amount bound_rest(const struct profile *profile,
                                const struct profile_process *process, size_t type,
                                struct estimate sum)
{
    const struct sample_type *bounded = profile_type(profile, type);
    struct amount whole = process->totals[type];
    if (profile_type_is_walked(profile, type)) {
        whole.value = whole.high = sum.value;
        whole.low = fmin(whole.low, sum.value);
        return whole;
    }
    if (bounded->kind != SAMPLE_PEAK)
        return sampling_bound_total(&process->sampling, bounded, sum);
    /* The rest may have been at its highest at another moment than the whole. */
    struct amount rest = sampling_bound_part(&process->sampling, bounded, sum);
    rest.low = fmin(rest.low, whole.low);
    rest.high = fmax(whole.high, rest.value);
    return rest;
}

/* The process's samples are those from `first` up to `end`. */
static void bound_process(struct profile *profile, const struct profile_sample *first,
                          const struct profile_sample *end)
{
    struct estimate sums[SAMPLE_TYPE_COUNT] = {0};
    bool is_reduced[SAMPLE_TYPE_COUNT] = {false};
    for (const struct profile_sample *sample = first; sample < end; sample++) {
        for (size_t type = 0; type < profile->types.count; type++) {
            struct estimate value = profile_sample_estimate(sample, type);
            if (sample->is_suppressed)
                is_reduced[type] |= value.value != 0;
            else
                estimate_add(&sums[type], value);
        }
    }
    struct profile_process *process = &profile->processes.items[first->process];
    process->unsuppressed = xzalloc(profile->types.count, sizeof *process->unsuppressed);
    for (size_t type = 0; type < profile->types.count; type++)
        process->unsuppressed[type] = is_reduced[type]
                                          ? bound_rest(profile, process, type, sums[type])
                                          : process->totals[type];
}

void suppressed_mark(const struct suppressions *suppressions, struct profile *profile)
{
    for (size_t i = 0; i < suppressions_count(suppressions); i++)
        apply(suppressions, i, profile);
    const struct profile_sample *samples = profile->samples.items;
    for (size_t first = 0, end = 0; first < profile->samples.count; first = end) {
        bool has_suppressed = false;
        while (end < profile->samples.count && samples[end].process == samples[first].process)
            has_suppressed |= samples[end++].is_suppressed;
        if (has_suppressed)
            bound_process(profile, samples + first, samples + end);
    }
}

static void forget(struct profile *profile)
{
    profile->suppressions.count = 0;
    VEC_EACH (sample, &profile->samples)
        sample->is_suppressed = false;
    VEC_EACH (process, &profile->processes) {
        free(process->unsuppressed);
        process->unsuppressed = NULL;
    }
}

static bool has_same_patterns(const struct suppressions *suppressions,
                              const struct profile *profile)
{
    bool is_same = suppressions_count(suppressions) == profile->suppressions.count;
    for (size_t i = 0; is_same && i < profile->suppressions.count; i++)
        is_same = strcmp(suppressions_pattern(suppressions, i),
                         profile_string(profile, profile->suppressions.items[i].pattern)) == 0;
    return is_same;
}

/* Which of a merged group's processes had the suppressed samples is no longer known. */
static void bound_highest(struct profile_process *group, size_t type)
{
    struct highest_figure *highest = &group->highest[type];
    struct amount rest = profile_unsuppressed(group, type), whole = highest->whole;
    bool is_reduced = rest.value < group->totals[type].value;
    struct amount unknown = {fmin(whole.value, rest.value), .high = fmin(whole.high, rest.high),
                             .if_tiny = whole.if_tiny};
    highest->unsuppressed = is_reduced ? amount_with_caveats(unknown, whole) : whole;
    highest->unsuppressed_pid = is_reduced ? 0 : highest->whole_pid;
}

void suppressed_mark_again(const struct suppressions *suppressions, struct profile *profile)
{
    bool is_same = has_same_patterns(suppressions, profile);
    forget(profile);
    suppressed_mark(suppressions, profile);
    VEC_EACH (process, &profile->processes) {
        for (size_t type = 0; !is_same && process->highest && type < profile->types.count; type++)
            bound_highest(process, type);
    }
}
