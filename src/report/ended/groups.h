/* The contents of struct merged. Private to ended/. */
#pragma once

#include "heap/pages.h"
#include "report/ended/group_table.h"
#include "report/ended/merged.h"
#include "report/resident.h"

/* Every array is by enum sample_type_id. */
struct merged_row {
    uint64_t sampled_calls;
    struct profile_value values[SAMPLE_TYPE_COUNT];
};

struct merged_group {
    uint32_t count;
    struct sampling_info sampling;
    struct amount totals[SAMPLE_TYPE_COUNT]; /* the sums of the processes' values and bounds */
    struct highest_figure highest[SAMPLE_TYPE_COUNT];
    struct block_count leaked, doubtful;
    struct resident_extra resident;
    struct pages rows; /* struct merged_row, numbered as in the table */
};

struct merged {
    atomic_int owners;
    struct group_table *table;
    VEC(struct merged_group *) groups; /* numbered as in the table; NULL for an empty one */
    struct merged_counts counts;
    uint64_t rows, frames;
    struct warnings warnings;
};
