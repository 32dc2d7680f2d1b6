#include "report/figures.h"

static bool is_reduced(const struct profile *profile, size_t type, int process)
{
    bool has_all = process == ALL_PROCESSES;
    size_t end = has_all ? profile->processes.count : (size_t)process + 1;
    for (size_t i = has_all ? 0 : (size_t)process; i < end; i++) {
        const struct profile_process *each = &profile->processes.items[i];
        if (profile_unsuppressed(each, type).value < each->totals[type].value)
            return true;
    }
    return false;
}

static bool is_peak(const struct profile *profile, size_t type)
{
    return profile_type(profile, type)->kind == SAMPLE_PEAK;
}

bool figures_have_suppressed_peak(const struct profile *profile, size_t type, int process)
{
    return is_peak(profile, type) && is_reduced(profile, type, process);
}

/* Without the suppressed stacks, all that is known of the peak is that it is no less than any
 * process's, and no more than the whole. */
static struct amount reduced_peak(const struct profile *profile, size_t type)
{
    struct amount peak = {0};
    VEC_EACH (process, &profile->processes) {
        struct amount own = profile_judged(process, type);
        peak = own.value > peak.value ? own : peak;
    }
    peak.high = fmax(profile->peak.high, peak.value);
    peak.is_incomplete = profile->peak.is_incomplete;
    return peak;
}

static struct amount reduced_sum(const struct profile *profile, size_t type)
{
    struct amount sum = profile->totals[type];
    sum.value = sum.low = sum.high = 0;
    VEC_EACH (process, &profile->processes) {
        struct amount part = profile_unsuppressed(process, type);
        sum.value += part.value;
        sum.low += part.low;
        sum.high += part.high;
    }
    if (profile_type_is_walked(profile, type))
        return sum;
    struct estimate samples = {0};
    VEC_EACH (sample, &profile->samples) {
        if (!sample->is_suppressed)
            estimate_add(&samples, profile_sample_estimate(sample, type));
    }
    struct amount pooled =
        sampling_bound_total(&profile->sampling, profile_type(profile, type), samples);
    pooled.is_incomplete |= sum.is_incomplete;
    return amount_at_most(amount_with_value(pooled, sum.value), sum.high);
}

struct amount figures_get(const struct profile *profile, size_t type, int process)
{
    if (process != ALL_PROCESSES || profile->processes.count == 1)
        return profile_judged(&profile->processes.items[process == ALL_PROCESSES ? 0 : process],
                              type);
    if (!is_reduced(profile, type, process))
        return is_peak(profile, type) ? profile->peak : profile->totals[type];
    return is_peak(profile, type) ? reduced_peak(profile, type) : reduced_sum(profile, type);
}

double figures_of_any_age(const struct profile *profile, size_t type,
                          const struct profile_process *process)
{
    if (process->highest)
        return process->highest[type].of_any_age;
    const struct sampling_info *sampling = &process->sampling;
    bool in_bytes = sample_type_is_in_bytes(profile_type(profile, type));
    struct amount live =
        sampling_bound_total(sampling, profile_type(profile, type),
                             in_bytes ? sampling->live.space : sampling->live.objects);
    return live.high + live.if_tiny;
}

bool figures_err_by_sampling(const struct profile *profile, size_t type)
{
    if (profile_type_is_walked(profile, type) || profile->sampling.has_losses ||
        profile->sampling.has_unseen_frees[profile_type(profile, type)->kind])
        return false;
    return !is_peak(profile, type) ||
           (profile->processes.count == 1 && !is_reduced(profile, type, 0));
}
