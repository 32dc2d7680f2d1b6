/* Counts of blocks by kind and by size. */
#pragma once

#include "inspect/kinds.h"

/* All zeros is an empty one. */
struct census {
    VEC(struct block_count) by_kind;
    struct block_count by_size[CPU_ADDRESS_BITS + 1]; /* by the logarithm, rounded up */
};

void census_add(struct census *census, kind_id kind, uint64_t size);
void census_release(struct census *census);

/* Sets the findings' total, kinds and sizes. */
void census_report(const struct census *census, const struct kinds *kinds,
                   struct heap_findings *findings);

/* Puts the largest first, and keeps at most so many. */
void kind_counts_keep_largest(kind_count_list *list, size_t most);
