#include "heap/rows.h"

#include <stdatomic.h>

_Static_assert(sizeof(struct frame) == sizeof(void *) + sizeof(uint64_t),
               "stacks are compared as bytes, so a frame must have no padding");

/* Late rows are swept when there are this many more than twice what the last sweep left. */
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
    *rows = (struct rows){0};
    rows->all = PAGES_OF(struct row);
    rows->by_key = rows->late_by_key = MAP_OF(uint32_t);
}

void rows_release(struct rows *rows)
{
    pages_clear(&rows->all);
    intern_clear(&rows->stacks);
    map_clear(&rows->by_key);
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

/* Points the stack at its frames in the table, and returns the key of its row. */
static uint64_t intern_key(struct intern *table, struct stack_trace *stack, uint64_t size_class)
{
    size_t number = intern_add(table, stack->frames, frames_size(*stack));
    stack->frames = table->entries.items[number].bytes;
    uint64_t class_number = (uint64_t)__builtin_ffsll((long long)size_class); /* 0 to 64 */
    return (number + 1) << 8 | class_number << 1 | stack->truncated;
}

static uint32_t find_or_add(struct rows *rows, struct stack_trace stack, uint64_t size,
                            bool is_late)
{
    struct map *by_key = is_late ? &rows->late_by_key : &rows->by_key;
    uint64_t size_class = size_class_of(size);
    uint64_t key =
        intern_key(is_late ? &rows->late_stacks->table : &rows->stacks, &stack, size_class);
    const uint32_t *known = map_find(by_key, key);
    if (known)
        return *known;
    uint32_t index = rows->free_slots.count ? rows->free_slots.items[--rows->free_slots.count]
                                            : (uint32_t)pages_append(&rows->all);
    *(uint32_t *)map_insert(by_key, key) = index;
    *(struct row *)pages_write(&rows->all, index) =
        (struct row){++rows->last_id, stack, size_class, .is_late = is_late};
    return index;
}

bool rows_find_permanent(struct rows *rows, struct stack_trace stack, uint64_t size,
                         uint32_t *index)
{
    static const struct frame TOO_MANY = {NULL, FRAME_TOO_MANY};
    size_t number;
    bool fits = rows->stacks.entries.count < HEAP_MAX_STACKS || stack.depth == 0 ||
                intern_find(&rows->stacks, stack.frames, frames_size(stack), &number);
    *index =
        find_or_add(rows, fits ? stack : (struct stack_trace){&TOO_MANY, .depth = 1}, size, false);
    return fits;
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
            uint64_t key = intern_key(&stacks->table, &row->stack, row->size_class);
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

uint32_t rows_find_late(struct rows *rows, const struct gauge *gauge, struct stack_trace stack,
                        uint64_t size)
{
    if (!rows->late_stacks || rows->late_by_key.count >= 2 * rows->late_kept + SWEEP_SLACK)
        sweep(rows, gauge);
    return find_or_add(rows, stack, size, true);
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
