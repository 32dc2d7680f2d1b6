#include "output/formats/pprof/inference.h"

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "output/formats/pprof/format.h"
#include "output/printable.h"

/* ---- Our own comments */

/* The rest of the first comment with that start, or NULL. */
static const char *find_comment(const struct profile *profile, const char *start)
{
    VEC_EACH (comment, &profile->comments) {
        const char *rest = text_after(profile_string(profile, *comment), start);
        if (rest)
            return rest;
    }
    return NULL;
}

/* The comment is such as "process: 4312 (nginx)". */
void pprof_infer_target(struct profile *profile, const char *path)
{
    string_id executable = profile->mappings.count ? profile_mapping(profile, 1)->file : 0;
    const char *rest = find_comment(profile, "process: "),
               *command = find_comment(profile, "command: ");
    uint64_t pid = 0;
    const char *name =
        number_take(&rest, 10, &pid) && pid <= INT32_MAX ? text_after(rest, " (") : NULL;
    struct process_info info = {
        .pid = name ? (pid_t)pid : 0,
        .name = name ? xformat("%.*s", (int)minus_u64(strlen(name), 1), name)
                     : xstring(basename(executable ? profile_string(profile, executable) : path)),
    };
    info.command = xstring(command ? command : info.name);
    profile_add_process(profile, &info)->executable = executable;
    process_info_release(&info);
}

static void infer_run(struct profile *profile)
{
    struct run_info *run = &profile->run;
    const char *duration = find_comment(profile, "duration: "),
               *ending = find_comment(profile, "ending: ");
    struct failure unused;
    if (!duration || units_parse_duration(duration, &run->duration, &unused) < 0)
        run->duration = profile->difference_over;
    const char *age = find_comment(profile, "older than: ");
    if (age && units_parse_duration(age, &run->older_than, &unused) < 0)
        run->older_than = 0;
    strncpy(run->end_reason, ending ? ending : "unknown", sizeof run->end_reason - 1);
    make_printable(run->end_reason);
    VEC_EACH (comment, &profile->comments) {
        const char *warning = text_after(profile_string(profile, *comment), "warning: ");
        if (warning)
            warnings_add(&run->warnings, "%s", warning);
    }
    VEC_EACH (warning, &run->warnings)
        make_printable(*warning);
    run->breakpoints = "";
    run->has_profiled = true;
    run->has_sizes = true;
    run->has_frees = profile_find_type(profile, INUSE_SPACE) != NO_TYPE &&
                     profile_find_type(profile, INUSE_OBJECTS) != NO_TYPE;
    run->checks_leaks = profile_find_type(profile, LEAKED_SPACE) != NO_TYPE &&
                        profile_find_type(profile, LEAKED_OBJECTS) != NO_TYPE;
    run->has_residency = profile_find_type(profile, RESIDENT_SPACE) != NO_TYPE;
}

/* ---- Stacks */

static const char *name_of(const struct profile *profile, const struct profile_location *location)
{
    return profile_string(profile, profile_function(profile, location->lines[0].function)->name);
}

static void find_synthetic_frames(struct profile *profile)
{
    VEC_EACH (location, &profile->locations)
        location->is_synthetic =
            !location->mapping && location->line_count == 1 && name_of(profile, location)[0] == '[';
    VEC_EACH (sample, &profile->samples) {
        struct profile_stack *stack = &sample->stack;
        const struct profile_location *root =
            profile_location(profile, stack->locations[stack->depth - 1]);
        const char *name = root->is_synthetic ? name_of(profile, root) : "";
        struct sampling_info *sampling = &profile->processes.items[sample->process].sampling;
        if (strcmp(name, "[truncated]") == 0)
            stack->end = STACK_UNWIND_FAILED;
        if (strcmp(name, "[lost]") == 0) {
            stack->end = STACK_LOST;
            sampling->has_losses = true;
        }
        sampling->has_too_many_stacks |= strcmp(name, "[too many stacks]") == 0;
    }
}

/* ---- Errors */

/* Takes the period of a heap profile as its rate. Any other stays in `period`, and gives 0. */
static uint64_t take_rate(struct profile *profile)
{
    struct profile_period period = profile->period;
    if (strcmp(profile_string(profile, period.type), HEAP_PERIOD_TYPE) != 0 ||
        strcmp(profile_string(profile, period.unit), UNIT_BYTES) != 0 || !period.length)
        return 0;
    profile->period = (struct profile_period){0};
    return period.length;
}

/* A warning may be one of calls that were not seen. */
static struct sampling_info sampling_at(const struct profile *profile, uint64_t rate)
{
    struct sampling_info sampling = {
        .lowest_rate = rate,
        .thinned_to = number_at(find_comment(profile, "thinned to: "), 10),
        .is_by_size_alone = true,
        .has_unseen_calls = !rate || profile->run.warnings.count,
        .lacks_errors = true,
    };
    for (size_t kind = 0; kind < SAMPLE_KIND_COUNT; kind++) {
        uint64_t bytes = kind == SAMPLE_CUMULATIVE ? rate : max_u64(rate, sampling.thinned_to);
        sampling.coarsest[kind] = (struct sampling_rate){bytes, bytes};
    }
    return sampling;
}

static double mean_size(const struct profile *profile, const struct profile_sample *sample)
{
    double calls = (double)profile_sample_value(profile, sample, ALLOC_OBJECTS),
           blocks = (double)profile_sample_value(profile, sample, INUSE_OBJECTS);
    double size = calls > 0    ? (double)profile_sample_value(profile, sample, ALLOC_SPACE) / calls
                  : blocks > 0 ? (double)profile_sample_value(profile, sample, INUSE_SPACE) / blocks
                               : (double)sample->block_size;
    return fmax(size, 1);
}

/* The chance that Go samples a block. Ours is never lower, so the errors that follow from this are
 * wide enough for both. */
static double chance_of(const struct sampling_info *sampling, enum sample_kind kind, double size)
{
    uint64_t rate = sampling_coarsest_rate(sampling, kind);
    return rate == 1 ? 1 : -expm1(-size / (double)rate);
}

static uint64_t count_samples(double calls, double chance)
{
    return (uint64_t)fmin(round(fmax(calls, 0) * chance), UINT32_MAX);
}

static void infer_errors(const struct profile *profile, struct sampling_info *sampling,
                         struct profile_sample *sample)
{
    double size = mean_size(profile, sample);
    for (size_t i = 0; i < profile->types.count; i++) {
        const struct sample_type *type = profile_type(profile, i);
        struct profile_value *value = &sample->values[i];
        double chance = type->is_of_leaks ? 1 : chance_of(sampling, type->kind, size);
        double weight = (sample_type_is_in_bytes(type) ? size : 1) / chance;
        value->seen = (double)value->value * chance;
        value->variance = fabs((double)value->value) * (1 - chance) * weight;
    }
    uint64_t taken = count_samples((double)profile_sample_value(profile, sample, ALLOC_OBJECTS),
                                   chance_of(sampling, SAMPLE_CUMULATIVE, size));
    sample->sampled_calls = max_u64(taken, 1);
    sampling->samples += taken;
    sampling->live_samples +=
        count_samples((double)profile_sample_value(profile, sample, INUSE_OBJECTS),
                      chance_of(sampling, SAMPLE_LIVE, size));
}

/* Whether the leaks were all found, the file does not say. */
static struct amount bound_sum(const struct sampling_info *sampling, const struct sample_type *type,
                               struct estimate sum)
{
    if (type->is_of_leaks)
        return (struct amount){sum.value, sum.value, sum.value, .is_incomplete = true,
                               .is_unproven = true};
    struct sampling_info with_peak = *sampling;
    with_peak.peak = (struct peak){sum, .highest = sum};
    return sampling_bound_total(&with_peak, type, sum);
}

static void add_totals(struct profile *profile, size_t type)
{
    const struct profile_sample *samples = profile->samples.items;
    struct estimate all = {0};
    size_t next = 0;
    for (size_t index = 0; index < profile->processes.count; index++) {
        struct profile_process *process = &profile->processes.items[index];
        struct estimate sum = {0};
        for (; next < profile->samples.count && samples[next].process == index; next++) {
            estimate_add(&sum, profile_sample_estimate(&samples[next], type));
        }
        process->totals[type] = bound_sum(&process->sampling, profile_type(profile, type), sum);
        estimate_add(&all, sum);
    }
    profile->totals[type] = bound_sum(&profile->sampling, profile_type(profile, type), all);
}

/* It is at least the peak of each process, and at most the sum of their peaks. */
static struct amount peak_of_all(const struct profile *profile)
{
    size_t type = profile_find_type(profile, PEAK_SPACE);
    if (type == NO_TYPE)
        return (struct amount){.is_incomplete = true, .is_unproven = true};
    struct amount peak = profile->processes.items[0].totals[type];
    VEC_EACH (process, &profile->processes)
        peak = process->totals[type].value > peak.value ? process->totals[type] : peak;
    peak.high = fmax(peak.high, profile->totals[type].high);
    return peak;
}

void pprof_infer_facts(struct profile *profile)
{
    infer_run(profile);
    struct sampling_info sampling = sampling_at(profile, take_rate(profile));
    VEC_EACH (process, &profile->processes) {
        process->sampling = sampling;
        process->info.was_profiled = true;
    }
    if (!find_comment(profile, "errors: "))
        profile_add_comment(profile, "errors: the file does not state them%s",
                            sampling.lowest_rate ? ", so bounds are inferred from its period" : "");
    find_synthetic_frames(profile);
    VEC_EACH (sample, &profile->samples)
        infer_errors(profile, &profile->processes.items[sample->process].sampling, sample);
    VEC_EACH (process, &profile->processes)
        sampling_info_add(&profile->sampling, &process->sampling);
    const char *taken = find_comment(profile, "samples: ");
    if (taken)
        profile->sampling.samples = number_at(taken, 10);
    profile->totals = xzalloc(profile->types.count, sizeof *profile->totals);
    for (size_t type = 0; type < profile->types.count; type++)
        add_totals(profile, type);
    profile->peak = peak_of_all(profile);
}
