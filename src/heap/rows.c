#include "heap/rows.h"

#include <stdatomic.h>

_Static_assert(sizeof(struct frame) == sizeof(void *) + sizeof(uint64_t),
               "stacks are compared as bytes, so a frame must have no padding");

/* Late rows are swept when there are this many more than twice `late_kept`. */
#define SWEEP_SLACK 1024

struct late_stacks {
    _Atomic size_t owners;
    struct intern table;
};

static struct late_stacks *late_stacks_create(void)
{
    struct late_stacks *stacks = xzalloc(1, sizeof *stacks);
    stacks->owners = 1;
    return stacks;
}

struct late_stacks *late_stacks_share(struct late_stacks *stacks)
{
    if (stacks)
        stacks->owners++;
    return stacks;
}

void late_stacks_release(struct late_stacks *stacks)
{
    if (!stacks || --stacks->owners > 0)
        return;
    intern_clear(&stacks->table);
    free(stacks);
}

void rows_init(struct rows *rows)
{
    *rows = (struct rows){.labelled_room = ROWS_MAX_LABELLED};
    rows->all = PAGES_OF(struct row);
    rows->by_key = rows->late_by_key = MAP_OF(uint32_t);
}

void rows_release(struct rows *rows)
{
    pages_clear(&rows->all);
    intern_clear(&rows->stacks);
    map_clear(&rows->by_key);
    intern_clear(&rows->threads);
    late_stacks_release(rows->late_stacks);
    map_clear(&rows->late_by_key);
    VEC_FREE(&rows->free_slots);
}

static uint64_t size_class_of(uint64_t size)
{
    if (size <= 1)
        return size;
    return UINT64_C(1) << min_u64(64 - (uint64_t)__builtin_clzll(size - 1), 63);
}

static size_t frames_size(struct stack_trace stack)
{
    return stack.depth * sizeof *stack.frames;
}

/* Points the row's stack at its frames in the table, and returns the row's key in a map. */
static uint64_t intern_key(struct intern *table, struct row *row)
{
    size_t number = intern_add(table, row->stack.frames, frames_size(row->stack));
    row->stack.frames = table->entries.items[number].bytes;
    uint64_t class_number = (uint64_t)__builtin_ffsll((long long)row->size_class); /* 0 to 64 */
    return (number + 1) << 16 | (uint64_t)row->thread_number << 8 | class_number << 1 |
           row->stack.truncated;
}

/* A row with no id and no figures. It has no label either, if there are too many. */
static struct row blank_row(struct rows *rows, struct row_key key)
{
    struct row row = {.stack = key.stack, .size_class = size_class_of(key.size)};
    if (!key.thread)
        return row;
    size_t number, length = strlen(key.thread);
    if (rows->threads.entries.count < ROWS_MAX_LABELS)
        number = intern_add(&rows->threads, key.thread, length);
    else if (!intern_find(&rows->threads, key.thread, length, &number))
        return row;
    row.thread = rows->threads.entries.items[number].bytes;
    row.thread_number = (uint8_t)(number + 1);
    return row;
}

static uint32_t add(struct rows *rows, struct map *by_key, uint64_t key, struct row row)
{
    uint32_t index = rows->free_slots.count ? rows->free_slots.items[--rows->free_slots.count]
                                            : (uint32_t)pages_append(&rows->all);
    *(uint32_t *)map_insert(by_key, key) = index;
    row.id = ++rows->last_id;
    *(struct row *)pages_write(&rows->all, index) = row;
    return index;
}

static uint32_t find_or_add_permanent(struct rows *rows, struct row row)
{
    uint64_t key = intern_key(&rows->stacks, &row);
    const uint32_t *known = map_find(&rows->by_key, key);
    if (!known && row.thread && !rows->labelled_room) {
        row.thread = NULL;
        row.thread_number = 0;
        key = intern_key(&rows->stacks, &row);
        known = map_find(&rows->by_key, key);
    }
    if (known)
        return *known;
    rows->labelled_room -= row.thread != NULL;
    return add(rows, &rows->by_key, key, row);
}

bool rows_get_permanent(struct rows *rows, struct row_key key, uint32_t *index)
{
    static const struct frame TOO_MANY = {NULL, FRAME_TOO_MANY};
    size_t number;
    bool fits = rows->stacks.entries.count < HEAP_MAX_STACKS || key.stack.depth == 0 ||
                intern_find(&rows->stacks, key.stack.frames, frames_size(key.stack), &number);
    if (!fits)
        key.stack = (struct stack_trace){&TOO_MANY, .depth = 1};
    *index = find_or_add_permanent(rows, blank_row(rows, key));
    return fits;
}

static uint32_t *place_in_memo(struct row_memo *memo, uint64_t size_class)
{
    return &memo->rows[(size_t)__builtin_ffsll((long long)size_class) % COUNT_OF(memo->rows)];
}

bool rows_recall(const struct rows *rows, const struct allocation *allocation, uint32_t *index)
{
    uint64_t size_class = size_class_of(allocation->size);
    uint32_t kept = *place_in_memo(allocation->memo, size_class);
    *index = kept - 1;
    return kept && allocation->memo->thread == allocation->thread &&
           ((const struct row *)pages_read(&rows->all, kept - 1))->size_class == size_class;
}

void rows_memorize(const struct allocation *allocation, uint32_t index)
{
    if (allocation->memo->thread != allocation->thread)
        *allocation->memo = (struct row_memo){.thread = allocation->thread};
    *place_in_memo(allocation->memo, size_class_of(allocation->size)) = index + 1;
}

void rows_stop_labelling(struct rows *rows)
{
    rows->labelled_room = 0;
}

static bool is_needed(const struct row *row, const struct gauge *gauge)
{
    bool needed = row->live > 0;
    for (enum peak_view view = 0; view < VIEW_COUNT; view++)
        needed |= row->freed[view].serial && row->freed[view].serial == gauge->moments[view].serial;
    return needed;
}

/* Moves the stacks of the late rows that are still needed to a new table, and frees the others. */
static void sweep(struct rows *rows, const struct gauge *gauge)
{
    struct late_stacks *stacks = late_stacks_create();
    struct map kept = MAP_OF(uint32_t);
    MAP_EACH (slot, &rows->late_by_key) {
        uint32_t index = *(uint32_t *)map_value_at(&rows->late_by_key, slot);
        struct row *row = pages_write(&rows->all, index);
        if (is_needed(row, gauge)) {
            uint64_t key = intern_key(&stacks->table, row);
            *(uint32_t *)map_insert(&kept, key) = index;
        } else {
            *row = (struct row){0};
            VEC_PUSH(&rows->free_slots, index);
        }
    }
    late_stacks_release(rows->late_stacks);
    map_clear(&rows->late_by_key);
    rows->late_stacks = stacks;
    rows->late_by_key = kept;
    rows->late_kept = kept.count;
}

/* Whether a quarter of the late rows can go. A sweep copies the stacks that it keeps, and late rows
 * come when memory may be short. */
static bool is_sweep_worthwhile(const struct rows *rows, const struct gauge *gauge)
{
    size_t needed = 0;
    MAP_EACH (slot, &rows->late_by_key) {
        uint32_t index = *(uint32_t *)map_value_at(&rows->late_by_key, slot);
        needed += is_needed(pages_read(&rows->all, index), gauge);
    }
    return needed <= rows->late_by_key.count / 4 * 3;
}

uint32_t rows_get_late(struct rows *rows, const struct gauge *gauge, struct row_key key)
{
    if (!rows->late_stacks)
        rows->late_stacks = late_stacks_create();
    if (rows->late_by_key.count >= 2 * rows->late_kept + SWEEP_SLACK) {
        if (is_sweep_worthwhile(rows, gauge))
            sweep(rows, gauge);
        else
            rows->late_kept = rows->late_by_key.count;
    }
    struct row row = blank_row(rows, key);
    row.is_late = true;
    uint64_t number = intern_key(&rows->late_stacks->table, &row);
    const uint32_t *known = map_find(&rows->late_by_key, number);
    return known ? *known : add(rows, &rows->late_by_key, number, row);
}

void rows_add_block(struct rows *rows, const struct block *block)
{
    struct row *row = pages_write(&rows->all, block->row);
    row->live++;
}

void rows_remove_block(struct rows *rows, const struct gauge *gauge, const struct block *block)
{
    struct row *row = pages_write(&rows->all, block->row);
    row->live--;
    for (enum peak_view view = 0; view < VIEW_COUNT; view++) {
        uint64_t moment = gauge->moments[view].serial;
        if (block->serial > moment)
            continue;
        if (row->freed[view].serial != moment)
            row->freed[view].shares = (struct estimate){0};
        row->freed[view].serial = moment;
        estimate_add(&row->freed[view].shares, gauge_share(block, view));
    }
}
