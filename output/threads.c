#include "output/threads.h"

static int by_value(const void *left, const void *right, void *context)
{
    const struct thread_total *a = left, *b = right;
    size_t type = *(const size_t *)context;
    if (a->values[type] != b->values[type])
        return a->values[type] < b->values[type] ? 1 : -1;
    return (a->label > b->label) - (a->label < b->label);
}

thread_total_list profile_thread_totals(const struct profile *profile, size_t order_by)
{
    thread_total_list totals = {0};
    struct map by_label = MAP_OF(struct thread_total); /* its keys are the labels plus one */
    bool has_label = false;
    VEC_EACH (sample, &profile->samples) {
        struct thread_total *total = map_insert(&by_label, (uint64_t)sample->thread + 1);
        total->label = sample->thread;
        for (size_t type = 0; type < profile->types.count; type++)
            total->values[type] = profile_sum(total->values[type], sample->values[type].value);
        has_label |= sample->thread != 0;
    }
    MAP_EACH (slot, &by_label) {
        if (has_label)
            VEC_PUSH(&totals, *(struct thread_total *)map_value_at(&by_label, slot));
    }
    map_clear(&by_label);
    if (totals.items)
        qsort_r(totals.items, totals.count, sizeof *totals.items, by_value, &order_by);
    return totals;
}

size_t profile_allocated_type(const struct profile *profile)
{
    return profile_find_type(profile, profile->run.has_sizes ? ALLOC_SPACE : ALLOC_OBJECTS);
}

/* Numbers the samples by all that tells them apart. */
static size_t number_of(struct intern *keys, struct intern *stacks,
                        const struct profile_sample *sample)
{
    const struct profile_stack *stack = &sample->stack;
    const uint64_t key[] = {
        intern_add(stacks, stack->locations, stack->depth * sizeof *stack->locations),
        stack->end,
        (uint64_t)sample->block_size,
        sample->process,
        sample->is_mapping,
        sample->thread,
    };
    return intern_add(keys, key, sizeof key);
}

static void merge(struct profile_sample *sum, const struct profile_sample *sample, size_t types)
{
    sum->sampled_calls += sample->sampled_calls;
    for (size_t type = 0; type < types; type++)
        profile_value_add(&sum->values[type], sample->values[type]);
}

static void drop_unchanged(struct profile *difference)
{
    size_t kept = 0;
    VEC_EACH (sample, &difference->samples) {
        bool changed = false;
        for (size_t type = 0; type < difference->types.count; type++)
            changed |=
                profile_type(difference, type)->kind != SAMPLE_PEAK && sample->values[type].value;
        if (changed)
            difference->samples.items[kept++] = *sample;
        else
            free(sample->values);
    }
    difference->samples.count = kept;
}

struct profile profile_merged(const struct profile *profile, bool keeps_threads)
{
    struct profile copy = *profile;
    struct intern keys = {0}, stacks = {0};
    size_t types = profile->types.count;
    memset(&copy.samples, 0, sizeof copy.samples);
    copy.site_names = xzalloc(1, sizeof *copy.site_names);
    VEC_EACH (original, &profile->samples) {
        struct profile_sample sample = *original;
        sample.thread = keeps_threads ? sample.thread : 0;
        size_t number = number_of(&keys, &stacks, &sample);
        if (number < copy.samples.count) {
            merge(&copy.samples.items[number], &sample, types);
        } else {
            sample.values = xcopy(sample.values, types * sizeof *sample.values);
            VEC_PUSH(&copy.samples, sample);
        }
    }
    intern_clear(&keys);
    intern_clear(&stacks);
    if (profile->difference_over)
        drop_unchanged(&copy);
    return copy;
}

void profile_merged_release(struct profile *copy)
{
    VEC_EACH (sample, &copy->samples)
        free(sample->values);
    VEC_FREE(&copy->samples);
    site_names_release(copy->site_names);
    free(copy->site_names);
}
