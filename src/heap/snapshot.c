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
