/* A heap's rows: one for each stack, size class and thread label. Private to heap/.
 *
 * The rows of the first HEAP_MAX_STACKS stacks are permanent. A later stack gets late rows, which
 * last only while they have a part in the live bytes or the peak. What it allocates is counted
 * under FRAME_TOO_MANY, so no cumulative figure is lost with a row.
 *
 * Labels add at most ROWS_MAX_LABELLED permanent rows. After that, a call that has no row yet goes
 * to the one with no label. */
#pragma once

#include "base/intern.h"
#include "heap/gauge.h"
#include "heap/pages.h"
#include "heap/snapshot.h"

#define ROWS_MAX_LABELLED 100000

/* The probe bounds the labels of one program, but a heap outlasts any number of execs. */
#define ROWS_MAX_LABELS 255

struct row {
    uint64_t id; /* never used again; 0 in a free slot */
    struct stack_trace stack;
    uint64_t size_class;
    const char *thread; /* or NULL; it lasts as long as the rows */
    uint64_t samples;
    struct block_sums allocated;
    /* For each view, the shares of the blocks that were live at the moment with that serial number,
     * and have been freed since. */
    struct {
        uint64_t serial;
        struct estimate shares;
    } freed[VIEW_COUNT];
    uint32_t live;         /* samples */
    uint8_t thread_number; /* from 1, or 0 for none */
    bool is_late;
};

/* The frames of the late rows. Snapshots keep them alive after the heap has dropped them. */
struct late_stacks;

struct late_stacks *late_stacks_share(struct late_stacks *stacks);
void late_stacks_release(struct late_stacks *stacks);

struct rows {
    struct pages all; /* struct row */
    uint64_t last_id;
    struct intern stacks;
    struct map by_key;
    struct intern threads;
    size_t labelled_room; /* how many more permanent rows may have a label */

    struct late_stacks *late_stacks; /* NULL until there is a late row */
    struct map late_by_key;
    size_t late_kept; /* how many late rows were left when a sweep was last due */
    VEC(uint32_t) free_slots;
};

void rows_init(struct rows *rows);
void rows_release(struct rows *rows);

/* What decides the row of a call. */
struct row_key {
    struct stack_trace stack;
    uint64_t size;
    const char *thread; /* or NULL */
};

/* Finds or adds the permanent row. Returns false if that is the one of FRAME_TOO_MANY. */
bool rows_get_permanent(struct rows *rows, struct row_key key, uint32_t *index);

/* The memo of an allocation, which must have one, may have its permanent row. */
bool rows_recall(const struct rows *rows, const struct allocation *allocation, uint32_t *index);
void rows_memorize(const struct allocation *allocation, uint32_t index);

/* Finds or adds a late row. It may first drop those that the gauge no longer needs. */
uint32_t rows_get_late(struct rows *rows, const struct gauge *gauge, struct row_key key);

/* To save memory, no more permanent rows get a label. */
void rows_stop_labelling(struct rows *rows);

/* Records in a block's row that it is live, or that it no longer is. */
void rows_add_block(struct rows *rows, const struct block *block);
void rows_remove_block(struct rows *rows, const struct gauge *gauge, const struct block *block);
