/* What a heap hands to a snapshot. Private to heap/. */
#pragma once

#include "heap/rows.h"

struct snapshot_contents {
    struct pages rows;               /* struct row; empty once they are summed */
    uint64_t *row_ids;               /* by index, from then on */
    struct pages blocks, freed;      /* struct block and struct row_series */
    struct late_stacks *late_stacks; /* or NULL */
    uint64_t allocated_by;           /* later blocks do not count as in use */
    uint32_t lost_row;               /* of the untracked blocks, if there are any */
    enum peak_source peak_source;
    uint64_t moments[VIEW_COUNT]; /* their serial numbers */
    const range_list *occupied;   /* see snapshot_use_pages(); or NULL */
    snapshot_row_list summed;
};
