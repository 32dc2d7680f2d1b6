#include "report/saved/merge_totals.h"

void merge_totals_add_peak(struct amount *peak, struct amount part)
{
    struct amount highest = part.value > peak->value ? part : *peak;
    amount_add(peak, part);
    peak->value = highest.value;
    peak->low = highest.low;
    peak->floor = highest.floor;
    peak->basis = highest.basis;
}

/* The other types are not plain sums of samples. */
static bool is_sum_of_samples(const struct profile *profile, size_t type)
{
    return profile_type(profile, type)->is_standard && !profile_type_is_walked(profile, type);
}

void merge_totals_narrow(struct profile *profile)
{
    for (size_t type = 0; type < profile->types.count; type++) {
        if (!is_sum_of_samples(profile, type))
            continue;
        struct estimate sum = {0};
        VEC_EACH (sample, &profile->samples) {
            estimate_add(&sum, profile_sample_estimate(sample, type));
        }
        struct amount *total = &profile->totals[type];
        struct amount bounds = amount_with_value(
            sampling_bound_total(&profile->sampling, profile_type(profile, type), sum),
            total->value);
        total->low = fmax(total->low, bounds.low);
        total->high = fmin(total->high, bounds.high);
    }
}
