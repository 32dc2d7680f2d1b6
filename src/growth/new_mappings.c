/* Every piece is measured, so the total is exact. But under a flood some pieces have only a leaf
 * for a stack. Their bytes go to the stacks of their stratum that stand for such calls, in
 * proportion to what those stand for. If the stratum has none, they stay with their leaf. */
#include "growth/new_mappings.h"

struct stratum {
    double stackless; /* bytes */
    double estimated; /* the same, as the pieces with a stack estimate it */
};

struct owner_sums {
    struct estimate mappings, stacks;
};

static double count_bytes(const struct evidence *evidence, const struct regions *regions,
                          const struct piece *piece)
{
    const range_list *occupied = &evidence->end.footprint->occupied;
    if (piece->tag.time > evidence->mapped_by || !range_list_has(&regions->new, piece->range.start))
        return 0;
    uint64_t bytes = range_list_overlap(occupied, piece->range);
    RANGE_EACH_PART (part, &regions->end.allocator, piece->range)
        bytes -= range_list_overlap(occupied, part);
    return (double)bytes;
}

static struct estimate share_of(double bytes, double weight, struct stratum stratum)
{
    if (weight == 0)
        return stratum.estimated > 0 ? (struct estimate){0} : (struct estimate){bytes, 0, bytes};
    double scale = stratum.estimated > 0 ? stratum.stackless / stratum.estimated : 0;
    return (struct estimate){bytes + scale * (weight - 1) * bytes,
                             scale * scale * weight * (weight - 1) * bytes * bytes, bytes};
}

static void add_if_any(resident_mapping_list *list, const struct mapping_owner *owner,
                       enum growth_cause cause, struct estimate bytes)
{
    if (bytes.value <= 0)
        return;
    struct stack_trace stack = owner->stack;
    stack.frames = xcopy(stack.frames, stack.depth * sizeof *stack.frames);
    VEC_PUSH(list, {cause, bytes, stack, .thread = owner->thread});
}

void new_mappings_list(const struct evidence *evidence, const struct regions *regions,
                       resident_mapping_list *list)
{
    const struct mapping_snapshot *mappings = evidence->mappings;
    struct map strata = MAP_OF(struct stratum);
    VEC_EACH (piece, &mappings->pieces) {
        struct stratum *stratum = map_insert(&strata, (uint64_t)piece->tag.stratum + 1);
        double bytes = count_bytes(evidence, regions, piece);
        if (piece->tag.weight)
            stratum->estimated += (piece->tag.weight - 1) * bytes;
        else
            stratum->stackless += bytes;
    }
    struct owner_sums *sums = xzalloc(mappings->owners.count, sizeof *sums);
    VEC_EACH (piece, &mappings->pieces) {
        const struct stratum *stratum = map_find(&strata, (uint64_t)piece->tag.stratum + 1);
        struct owner_sums *sum = &sums[piece->tag.owner];
        estimate_add(range_list_overlap(&regions->end.stacks, piece->range) ? &sum->stacks
                                                                            : &sum->mappings,
                     share_of(count_bytes(evidence, regions, piece), piece->tag.weight, *stratum));
    }
    for (size_t i = 0; i < mappings->owners.count; i++) {
        add_if_any(list, &mappings->owners.items[i], CAUSE_MAPPINGS, sums[i].mappings);
        add_if_any(list, &mappings->owners.items[i], CAUSE_THREAD_STACKS, sums[i].stacks);
    }
    free(sums);
    map_clear(&strata);
}
