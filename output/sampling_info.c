#include "output/sampling_info.h"

/* Without a call rate, a missed sample could stand for as many calls as the rate has bytes, if all
 * those calls were for one byte. Few are, so the stated bound of a count takes blocks to be of this
 * size, unless a smaller one was sampled. */
#define SMALL_BLOCK 16

static uint64_t least_but_zero(uint64_t a, uint64_t b)
{
    return a && b ? min_u64(a, b) : a + b;
}

void sampling_info_add(struct sampling_info *all, const struct sampling_info *one)
{
    all->lowest_rate = least_but_zero(all->lowest_rate, one->lowest_rate);
    for (size_t kind = 0; kind < SAMPLE_KIND_COUNT; kind++) {
        sampling_rate_include(&all->coarsest[kind], one->coarsest[kind]);
        all->has_unseen_frees[kind] |= one->has_unseen_frees[kind];
    }
    all->thinned_to = max_u64(all->thinned_to, one->thinned_to);
    all->is_by_size_alone |= one->is_by_size_alone;
    all->smallest_size = least_but_zero(all->smallest_size, one->smallest_size);
    all->samples += one->samples;
    all->live_samples += one->live_samples;
    all->lacks_errors |= one->lacks_errors;
    all->has_losses |= one->has_losses;
    block_sums_add(&all->unrecorded, one->unrecorded);
    block_sums_add(&all->untracked, one->untracked);
    all->has_unseen_calls |= one->has_unseen_calls;
    all->has_too_many_stacks |= one->has_too_many_stacks;
    block_sums_add(&all->live, one->live);
    estimate_add(&all->peak.found, one->peak.found);
    estimate_add(&all->peak.highest, one->peak.highest);
    all->peak.seen += one->peak.seen;
}

uint64_t sampling_coarsest_rate(const struct sampling_info *sampling, enum sample_kind kind)
{
    return max_u64(sampling->coarsest[kind].bytes, 1);
}

bool sampling_chose_every_call(const struct sampling_info *sampling)
{
    return sampling_coarsest_rate(sampling, SAMPLE_CUMULATIVE) == 1;
}

size_t sampling_estimates_in(const struct sample_type *type)
{
    return type->kind == SAMPLE_PEAK ? 2 : 1;
}

struct amount sampling_bound_among(const struct sample_type *type, struct amount total,
                                   size_t figures)
{
    return amount_among(total, figures, sampling_estimates_in(type));
}

static double heaviest_possible(const struct sampling_info *sampling,
                                const struct sample_type *type)
{
    struct sampling_rate rate = sampling->coarsest[type->kind];
    return rate.bytes <= 1 ? 0 : (double)(sample_type_is_in_bytes(type) ? rate.bytes : rate.calls);
}

double sampling_heaviest(const struct sampling_info *sampling, const struct sample_type *type)
{
    double heaviest = heaviest_possible(sampling, type);
    if (sample_type_is_in_bytes(type) || !sampling->is_by_size_alone)
        return heaviest;
    return heaviest /
           (double)least_but_zero(min_u64(sampling->smallest_size, SMALL_BLOCK), SMALL_BLOCK);
}

/* The lower bound comes from `least`, and the upper one from `most`. */
static struct amount bound(const struct sampling_info *sampling, const struct sample_type *type,
                           double value, struct estimate least, struct estimate most)
{
    double heaviest = heaviest_possible(sampling, type), likely = sampling_heaviest(sampling, type);
    if (sampling->has_unseen_frees[type->kind])
        least = (struct estimate){0};
    struct amount amount = {
        .basis = least,
        .low = estimate_low(least, sampling_estimates_in(type)),
        .high = estimate_high(most, likely),
        .if_tiny = estimate_high(most, heaviest) - estimate_high(most, likely),
        .is_lossy = sampling->has_losses,
        .is_incomplete = sampling->has_unseen_calls,
        .is_unproven = sampling->lacks_errors,
    };
    return amount_with_value(amount, value);
}

struct amount sampling_bound_part(const struct sampling_info *sampling,
                                  const struct sample_type *type, struct estimate sum)
{
    struct amount amount = bound(sampling, type, sum.value, sum, sum);
    amount.is_incomplete |= sampling->has_too_many_stacks && type->kind == SAMPLE_CUMULATIVE;
    return amount;
}

struct amount sampling_bound_total(const struct sampling_info *sampling,
                                   const struct sample_type *type, struct estimate sum)
{
    bool in_bytes = sample_type_is_in_bytes(type);
    struct estimate untracked = in_bytes ? sampling->untracked.space : sampling->untracked.objects;
    struct estimate least = sum, most = sum;
    if (type->kind == SAMPLE_LIVE)
        estimate_add(&least, estimate_negated(untracked));
    if (type->kind == SAMPLE_PEAK) {
        sum = least = sampling->peak.found;
        most = sampling->peak.highest;
        estimate_add(&most, untracked);
    }
    if (sample_type_needs_frees(type))
        estimate_add(&most, in_bytes ? sampling->unrecorded.space : sampling->unrecorded.objects);
    struct amount amount = bound(sampling, type, sum.value, least, most);
    if (type->kind == SAMPLE_PEAK && !sampling->has_unseen_frees[SAMPLE_PEAK]) {
        amount.floor = fmax(sampling->peak.seen - sampling->peak.by_order, 0);
        amount.low = fmax(amount.low - sampling->peak.by_order, amount.floor);
    }
    if (in_bytes && sampling->ceiling[type->kind] > 0)
        amount = amount_at_most(amount, sampling->ceiling[type->kind]);
    return amount;
}
