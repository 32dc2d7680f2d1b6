#include "output/sampling_info.h"

void rate_history_add(struct rate_history *history, uint64_t rate, uint64_t time)
{
    rate = max_u64(rate, 1);
    history->lowest = history->lowest ? min_u64(history->lowest, rate) : rate;
    history->highest = max_u64(history->highest, rate);
    history->time_at[63 - __builtin_clzll(rate)] += time;
}

static void merge_rates(struct rate_history *all, const struct rate_history *one)
{
    if (!one->highest)
        return;
    rate_history_add(all, one->lowest, 0);
    rate_history_add(all, one->highest, 0);
    for (size_t power = 0; power < COUNT_OF(all->time_at); power++)
        all->time_at[power] += one->time_at[power];
}

uint64_t rate_history_median(const struct rate_history *history)
{
    uint64_t all = 0, below = 0;
    for (size_t power = 0; power < COUNT_OF(history->time_at); power++)
        all += history->time_at[power];
    size_t power = 0;
    while (2 * (below += history->time_at[power]) < all)
        power++;
    return max_u64(UINT64_C(1) << power, history->lowest);
}

void sampling_info_add(struct sampling_info *all, const struct sampling_info *one)
{
    merge_rates(&all->rates, &one->rates);
    all->samples += one->samples;
    all->live_samples += one->live_samples;
    all->thinned_to = max_u64(all->thinned_to, one->thinned_to);
    all->has_losses |= one->has_losses;
    all->has_unseen_calls |= one->has_unseen_calls;
    estimate_add(&all->live_blocks, one->live_blocks);
    estimate_add(&all->live_bytes, one->live_bytes);
}

bool sampling_saw_every_call(const struct sampling_info *sampling)
{
    return sampling->rates.highest <= 1;
}

uint64_t sampling_coarsest_rate(const struct sampling_info *sampling,
                                const struct sample_type *type)
{
    return max_u64(max_u64(sampling->rates.highest, 1),
                   sample_type_needs_frees(type) ? sampling->thinned_to : 0);
}

struct estimate sampling_widen_error(const struct sampling_info *sampling,
                                     const struct sample_type *type, struct estimate sum)
{
    double rate = (double)sampling_coarsest_rate(sampling, type);
    return (struct estimate){sum.value, rate > 1 ? sum.variance + rate * (rate - 1) : 0};
}
