#include "heap/snapshot.h"

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    VEC_FREE(&snapshot->rows);
    free(snapshot);
}

const snapshot_row_list *snapshot_rows(struct snapshot *snapshot)
{
    return &snapshot->rows;
}

struct estimate snapshot_total(const struct snapshot *snapshot, enum sample_type_id type)
{
    struct estimate total = {0};
    VEC_EACH (row, &snapshot->rows)
        estimate_add(&total, row->values[type]);
    return total;
}
