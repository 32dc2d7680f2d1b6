/* One process's heap accounts at one moment. Its figures never change, and it has no names yet.
 * Taking one copies next to nothing: it shares the heap's pages, and its reader does the sums. */
#pragma once

#include "base/range_list.h"
#include "heap/event.h"
#include "heap/series.h"
#include "output/sampling_info.h"

/* What further stacks allocate is counted under FRAME_TOO_MANY. */
#define HEAP_MAX_STACKS 100000

/* The calls from one stack whose sizes round up to the same power of two. */
struct snapshot_row {
    uint64_t id; /* the same in every snapshot; only a row with no cumulative figures can vanish */
    struct stack_trace stack;
    uint64_t size_class;
    uint64_t samples;
    struct estimate values[SAMPLE_TYPE_COUNT];
    const char *thread; /* the label of the threads that made the calls, or NULL */
};

typedef VEC(struct snapshot_row) snapshot_row_list;

struct snapshot {
    struct sampling_info sampling;
    struct snapshot_contents *contents;
    uint64_t first_poll, last_poll; /* on the monotonic clock; 0 if there was none */
    bool has_gaps;                  /* for lack of memory, some freed blocks are in no series */
};

void snapshot_destroy(struct snapshot *snapshot);

/* A live block, and the bytes that it stands for. */
typedef void snapshot_block_visitor(void *context, struct range block, struct estimate space);

void snapshot_visit_blocks(const struct snapshot *snapshot, snapshot_block_visitor *visit,
                           void *context);

/* Gives the process's pages in RAM or swap, from which RESIDENT_SPACE is computed. It must come
 * before the rows are summed, and the pages must last until then. */
void snapshot_use_pages(struct snapshot *snapshot, const range_list *occupied);

/* The first call sums the rows, which takes time in proportion to the rows and the live samples. So
 * it is not for the tracing thread, nor for two threads at once. */
const snapshot_row_list *snapshot_rows(struct snapshot *snapshot);

/* A live sample of any age. */
struct live_block {
    uint64_t row; /* snapshot_row.id */
    uint64_t size;
    uint64_t inherited; /* the part of the size that it may have had before the attach */
    uint64_t appeared;  /* its call came after this time */
    struct estimate objects, space;
};

/* The live blocks and the series of the freed ones add up to what a row had live at any time. */
struct history_visitor {
    void (*live)(void *context, const struct live_block *block);
    void (*freed)(void *context, const struct row_series *series); /* or NULL */
    void *context;
};

/* It sums the rows first. */
void snapshot_visit_history(struct snapshot *snapshot, struct history_visitor visitor);

struct estimate snapshot_total(struct snapshot *snapshot, enum sample_type_id type);
