/* A copy of one process's heap accounts at one moment. It never changes, and has no names yet. */
#pragma once

#include "base/vec.h"
#include "heap/event.h"
#include "output/sampling_info.h"

/* The calls from one stack whose sizes round up to the same power of two. */
struct snapshot_row {
    struct stack_trace stack;
    uint64_t size_class;
    uint64_t samples;
    struct estimate values[SAMPLE_TYPE_COUNT];
};

typedef VEC(struct snapshot_row) snapshot_row_list;

struct snapshot {
    snapshot_row_list rows; /* a row has the same index in every later snapshot */
    struct sampling_info sampling;
    bool has_too_many_stacks;
};

void snapshot_destroy(struct snapshot *snapshot);

const snapshot_row_list *snapshot_rows(struct snapshot *snapshot);

struct estimate snapshot_total(const struct snapshot *snapshot, enum sample_type_id type);
