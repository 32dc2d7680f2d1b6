#include "heap/snapshot.h"

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    VEC_FREE(&snapshot->rows);
    free(snapshot);
}

struct estimate snapshot_total(const struct snapshot *snapshot, enum measure measure)
{
    struct estimate total = {0};
    VEC_EACH (row, &snapshot->rows)
        estimate_add(&total, row->measures[measure]);
    return total;
}

bool snapshot_has_losses(const struct snapshot *snapshot)
{
    VEC_EACH (row, &snapshot->rows) {
        if (row->depth == 0 && !row->truncated)
            return true;
    }
    return false;
}

void snapshot_append(struct snapshot *all, const struct snapshot *one, uint32_t process)
{
    VEC_EACH (row, &one->rows) {
        struct snapshot_row *copy = VEC_PUSH(&all->rows, *row);
        copy->process = process;
        copy->number = (uint32_t)(row - one->rows.items);
    }
    all->has_too_many |= one->has_too_many;
    all->samples += one->samples;
    all->live_samples += one->live_samples;
    all->thinned_to = max_u64(all->thinned_to, one->thinned_to);
    estimate_add(&all->live_objects, one->live_objects);
    estimate_add(&all->live_space, one->live_space);
}
