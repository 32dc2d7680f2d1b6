#include "output/largest.h"

#include "base/hash.h"
#include "output/describe.h"

/* `known` caches the hash of each call's text, by its location and line. */
static uint64_t hash_call(const struct profile *profile, const struct profile_stack *stack,
                          struct profile_call call, struct map *known)
{
    uint64_t *hash = map_insert(known, (uint64_t)stack->locations[call.frame] << 32 | call.line);
    if (!*hash) {
        char *text = describe_call(profile, stack, call);
        *hash = hash_bytes(text, strlen(text));
        free(text);
    }
    return *hash;
}

/* A hash of 64 bits stands for the stack, which saves a copy of every stack. It is never 0. */
static uint64_t key_of(const struct profile *profile, const struct profile_sample *sample,
                       struct map *known)
{
    uint64_t kind[] = {sample->process, (uint64_t)sample->block_size, sample->is_mapping};
    uint64_t key = hash_bytes(kind, sizeof kind);
    STACK_EACH_CALL (call, profile, &sample->stack)
        key = hash_mix(key) + hash_call(profile, &sample->stack, call, known);
    return key | 1;
}

static struct map merge_samples(const struct profile *profile)
{
    struct map merged = MAP_OF(struct merged_stack), known = MAP_OF(uint64_t);
    size_t ranked = profile->default_type;
    VEC_EACH (sample, &profile->samples) {
        if (sample->is_suppressed)
            continue;
        struct merged_stack *stack = map_insert(&merged, key_of(profile, sample, &known));
        if (!stack->sample || sample->values[ranked].value > stack->sample->values[ranked].value)
            stack->sample = sample;
        for (size_t type = 0; type < profile->types.count; type++)
            stack->values[type] = profile_sum(stack->values[type], sample->values[type].value);
    }
    map_clear(&known);
    return merged;
}

/* Equal values keep the order of their samples. */
static bool precedes(const struct merged_stack *a, const struct merged_stack *b, size_t type)
{
    return a->values[type] != b->values[type] ? a->values[type] > b->values[type]
                                              : a->sample < b->sample;
}

size_t profile_largest_stacks(const struct profile *profile, struct merged_stack *largest,
                              size_t most)
{
    size_t count = 0, type = profile->default_type;
    struct map merged = merge_samples(profile);
    MAP_EACH (slot, &merged) {
        const struct merged_stack *stack = map_value_at(&merged, slot);
        if (stack->values[type] <= 0 ||
            (count == most && !precedes(stack, &largest[most - 1], type)))
            continue;
        size_t at = count < most ? count++ : most - 1;
        for (; at > 0 && precedes(stack, &largest[at - 1], type); at--)
            largest[at] = largest[at - 1];
        largest[at] = *stack;
    }
    map_clear(&merged);
    return count;
}
