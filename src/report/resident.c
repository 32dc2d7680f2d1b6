#include "report/resident.h"

void resident_add_samples(struct profile *profile, struct locations *locations,
                          const struct recorded_process *recorded, int sign)
{
    size_t type = profile_find_type(profile, RESIDENT_SPACE);
    if (type == NO_TYPE || !recorded->residency)
        return;
    VEC_EACH (mapping, &recorded->residency->mappings) {
        struct profile_value *values = xzalloc(profile->types.count, sizeof *values);
        values[type] = (struct profile_value){sign * llround(mapping->bytes.value),
                                              mapping->bytes.variance, mapping->bytes.seen};
        VEC_PUSH(&profile->samples,
                 {
                     .stack = mapping->name ? locations_add_named(locations, mapping->name)
                                            : locations_add_stack(locations, mapping->stack),
                     .values = values,
                     .process = (uint32_t)(profile->processes.count - 1),
                     .thread = mapping->thread ? profile_add_string(profile, mapping->thread) : 0,
                     .is_mapping = true,
                     .cause = mapping->cause,
                 });
    }
}

/* Only the stacks of mappings are sampled, and not their bytes. */
struct amount resident_total(const struct recorded_process *recorded, struct amount blocks)
{
    if (!recorded->residency)
        return (struct amount){blocks.value, .high = blocks.high, .is_incomplete = true};
    double bytes = 0;
    VEC_EACH (mapping, &recorded->residency->mappings)
        bytes += round(mapping->bytes.value);
    blocks.value += bytes;
    blocks.low += bytes;
    blocks.high += bytes;
    estimate_add(&blocks.basis, (struct estimate){bytes, 0, bytes});
    blocks.is_incomplete |= recorded->residency->is_incomplete;
    return blocks;
}

struct amount resident_sum(const struct profile *profile, const struct recorded_process *recorded,
                           struct amount blocks)
{
    for (size_t i = 0; i < profile->processes.count; i++)
        blocks = resident_total(&recorded[i], blocks);
    return blocks;
}
