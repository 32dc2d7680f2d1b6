/* What a process's change in RSS consists of. Memory in swap counts as resident. */
#pragma once

#include "base/common.h"

enum growth_cause {
    CAUSE_BLOCKS,
    /* Made during the run, but not by the allocator, nor as stacks; less `replaced_mappings`. */
    CAUSE_MAPPINGS,
    CAUSE_THREAD_STACKS,
    CAUSE_ALLOCATOR, /* its memory that holds no block */
    CAUSE_OLDER_MAPPINGS,
    CAUSE_HUGE_PAGES, /* their parts that hold only zeros, which no other cause then counts */
    CAUSE_CODE,       /* the pages of programs and libraries that cannot be written */
    CAUSE_REST,
    CAUSE_COUNT,
};

/* All zeros is unknown. Sizes are in bytes. */
struct growth_causes {
    bool known;
    int64_t total;              /* as the kernel counts */
    int64_t parts[CAUSE_COUNT]; /* they add up to that; any may be negative */

    /* The allocator's memory was split by walks of its heap, at the start and at the end. Otherwise
     * the samples split it, and what older blocks gained is under CAUSE_ALLOCATOR. */
    bool was_walked;
    bool had_run; /* the program had run before the start */
    /* Older mappings that were unmapped, as far as new ones make up for them. */
    int64_t replaced_mappings;
    /* The upper bound of the resident bytes of the blocks from during the run, with headers. */
    int64_t new_blocks_high;
};

/* Such as "thread_stacks". */
const char *growth_cause_name(enum growth_cause cause);
