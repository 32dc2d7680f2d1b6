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

struct resident_extra resident_extra_of(const struct recorded_process *recorded)
{
    if (!recorded->residency)
        return (struct resident_extra){.is_unread = true, .is_incomplete = true};
    struct resident_extra extra = {.is_incomplete = recorded->residency->is_incomplete};
    VEC_EACH (mapping, &recorded->residency->mappings)
        extra.mapped_bytes += round(mapping->bytes.value);
    return extra;
}

void resident_extra_add(struct resident_extra *sum, struct resident_extra part)
{
    sum->mapped_bytes += part.mapped_bytes;
    sum->is_unread |= part.is_unread;
    sum->is_incomplete |= part.is_incomplete;
}

/* Only the stacks of mappings are sampled, and not their bytes. */
struct amount resident_total(struct resident_extra extra, struct amount blocks)
{
    if (extra.is_unread)
        blocks = (struct amount){blocks.value, .high = blocks.high};
    double bytes = extra.mapped_bytes;
    blocks.value += bytes;
    blocks.low += bytes;
    blocks.high += bytes;
    estimate_add(&blocks.basis, (struct estimate){bytes, 0, bytes});
    blocks.is_incomplete |= extra.is_incomplete;
    return blocks;
}
