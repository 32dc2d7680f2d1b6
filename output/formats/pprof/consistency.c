#include "output/formats/pprof/consistency.h"

static bool has_types(const struct profile *profile, enum sample_type_id a, enum sample_type_id b)
{
    return profile_find_type(profile, a) != NO_TYPE && profile_find_type(profile, b) != NO_TYPE;
}

static bool are_types_valid(const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    return profile->default_type < profile->types.count && profile->totals &&
           (!run->checks_leaks || has_types(profile, LEAKED_OBJECTS, LEAKED_SPACE)) &&
           (!run->has_frees || run->is_thread_dump ||
            has_types(profile, INUSE_OBJECTS, INUSE_SPACE));
}

static bool is_process_valid(const struct profile_process *process)
{
    VEC_EACH (thread, &process->threads) {
        if (!thread->stack.depth)
            return false;
    }
    return process->totals && !process->highest == !process->info.merged_count &&
           (!process->info.crashed_thread || process->crash_stack.depth);
}

static bool has_every_name(const struct profile *profile, const struct profile_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (!profile_location(profile, stack->locations[i])->line_count)
            return false;
    }
    return true;
}

static bool is_process_or_all(const struct profile *profile, int process)
{
    return process == ALL_PROCESSES || (process >= 0 && (size_t)process < profile->processes.count);
}

static bool is_verdict_valid(const struct profile *profile, const struct profile_verdict *verdict)
{
    return verdict->type < profile->types.count && is_process_or_all(profile, verdict->process) &&
           is_process_or_all(profile, verdict->doubted) &&
           (verdict->doubt != DOUBT_UNREAD || verdict->doubted != ALL_PROCESSES);
}

static bool is_comparison_valid(const struct profile *profile, const struct comparison *comparison)
{
    for (size_t node = 1; node < comparison->parents.count; node++) {
        if (comparison->parents.items[node] >= node)
            return false;
    }
    VEC_EACH (leaf, &comparison->leaves) {
        if (*leaf >= comparison->parents.count)
            return false;
    }
    for (size_t type = profile->types.count; type < SAMPLE_TYPE_COUNT; type++) {
        if (comparison->types[type].is_known)
            return false;
    }
    return true;
}

const char *pprof_find_inconsistency(const struct profile *profile)
{
    if (!are_types_valid(profile))
        return "its sample types are not those of its run";
    if (!profile->processes.count)
        return "it has no process";
    VEC_EACH (process, &profile->processes) {
        if (!is_process_valid(process))
            return "a process lacks a total or a stack";
    }
    VEC_EACH (sample, &profile->samples) {
        if (profile->run.is_inspection && !has_every_name(profile, &sample->stack))
            return "a frame of an inspection has no name";
    }
    VEC_EACH (verdict, &profile->verdicts) {
        if (!is_verdict_valid(profile, verdict))
            return "a budget is of no type or process";
    }
    VEC_EACH (site, &profile->held_sites) {
        if (site->process >= profile->processes.count)
            return "a holder is of no process";
    }
    VEC_EACH (trend, &profile->trends) {
        if (trend->sample >= profile->samples.count)
            return "a trend is of no sample";
    }
    if (profile->comparison && !is_comparison_valid(profile, profile->comparison))
        return "its comparison is not of its stacks";
    return NULL;
}
