#include "heap/heap.h"

#include "base/hash.h"
#include "base/intern.h"
#include "heap/sampling.h"

_Static_assert(sizeof(struct frame) == sizeof(void *) + sizeof(uint64_t),
               "stacks are compared as bytes, so a frame must have no padding");

struct block {
    size_t row;
    uint64_t size, rate, time;
};

/* A row's live bytes, now and at the heap's peak. `at_peak` is updated lazily: a new peak only
 * increments heap.peaks. A row that has not changed since then still has its peak value in `now`,
 * and copies it to `at_peak` before its next change. */
struct row_gauge {
    struct estimate now, at_peak;
    uint64_t peak; /* the value of heap.peaks that `at_peak` belongs to */
};

/* The rows hold the cumulative totals, and the in-use totals of untracked blocks. Other in-use
 * totals are summed from the live blocks for each snapshot: they depend on the blocks' ages, and
 * adding and subtracting fractional object counts would leave rounding errors. */
struct heap {
    struct intern stacks;
    struct map row_by_key;
    VEC(struct snapshot_row) rows;
    VEC(struct row_gauge) row_gauges; /* by row */
    struct map live;                  /* struct block, by id */
    struct gauge own, *all_processes;
    uint64_t peaks, thinned_to;
    uint64_t final_size, largest_size;
    struct rate_history rates;
    bool has_too_many_stacks, has_losses, has_unseen_calls;
};

struct heap *heap_create(struct gauge *all_processes)
{
    struct heap *heap = xzalloc(1, sizeof *heap);
    heap->row_by_key = MAP_OF(size_t);
    heap->live = MAP_OF(struct block);
    heap->all_processes = all_processes;
    return heap;
}

static struct estimate negated(struct estimate estimate)
{
    return (struct estimate){-estimate.value, -estimate.variance};
}

void heap_leave_shared_gauge(struct heap *heap)
{
    if (heap->all_processes)
        estimate_add(&heap->all_processes->now, negated(heap->own.now));
    heap->all_processes = NULL;
}

static void change_live_bytes(struct heap *heap, size_t row, struct estimate change)
{
    struct row_gauge *gauge = &heap->row_gauges.items[row];
    if (gauge->peak != heap->peaks)
        *gauge = (struct row_gauge){gauge->now, gauge->now, heap->peaks};
    estimate_add(&gauge->now, change);
    estimate_add(&heap->own.now, change);
    if (heap->all_processes)
        estimate_add(&heap->all_processes->now, change);
}

static bool reaches_peak(struct gauge *gauge)
{
    bool higher = gauge->now.value > gauge->peak.value;
    if (higher)
        gauge->peak = gauge->now;
    return higher;
}

void heap_destroy(struct heap *heap)
{
    if (!heap)
        return;
    intern_clear(&heap->stacks);
    map_clear(&heap->row_by_key);
    VEC_FREE(&heap->rows);
    VEC_FREE(&heap->row_gauges);
    map_clear(&heap->live);
    free(heap);
}

static uint64_t size_class_of(uint64_t size)
{
    if (size <= 1)
        return size;
    return UINT64_C(1) << min_u64(64 - (uint64_t)__builtin_clzll(size - 1), 63);
}

/* The number of the stack. Once the table is full, a new stack is replaced by [too many stacks]. */
static size_t intern_stack(struct heap *heap, struct stack_trace *stack)
{
    static const struct frame TOO_MANY = {NULL, FRAME_TOO_MANY};
    size_t number;
    if (heap->stacks.entries.count >= HEAP_MAX_STACKS && stack->depth > 0 &&
        !intern_find(&heap->stacks, stack->frames, stack->depth * sizeof(struct frame), &number)) {
        heap->has_too_many_stacks = true;
        *stack = (struct stack_trace){&TOO_MANY, .depth = 1};
    }
    number = intern_add(&heap->stacks, stack->frames, stack->depth * sizeof(struct frame));
    stack->frames = heap->stacks.entries.items[number].bytes;
    return number;
}

static size_t row_for(struct heap *heap, struct stack_trace stack, uint64_t size)
{
    size_t stack_number = intern_stack(heap, &stack);
    uint64_t size_class = size_class_of(size);
    uint64_t class_number = (uint64_t)__builtin_ffsll((long long)size_class); /* 0 to 64 */
    uint64_t key = (stack_number + 1) << 8 | class_number << 1 | stack.truncated;

    const size_t *known = map_find(&heap->row_by_key, key);
    if (known)
        return *known;
    size_t row = heap->rows.count;
    *(size_t *)map_insert(&heap->row_by_key, key) = row;
    VEC_PUSH(&heap->row_gauges, {.peak = heap->peaks});
    VEC_PUSH(&heap->rows, {.stack = stack, .size_class = size_class});
    heap->has_losses |= stack.depth == 0 && !stack.truncated;
    return row;
}

/* The bytes that a sample represents. space_of() makes an exception for zero-size blocks. */
static uint64_t weight_of(const struct block *block)
{
    return max_u64(block->size, block->rate);
}

/* space_of() and count_block() give the Horvitz-Thompson estimates for one sample, and their
 * variances. The bytes are a whole number, so they can be added and subtracted again exactly. */
static struct estimate space_of(const struct block *block)
{
    double bytes = block->size ? (double)weight_of(block) : 0;
    return (struct estimate){bytes, bytes * (bytes - (double)block->size)};
}

static void count_block(const struct block *block, struct estimate *objects, struct estimate *space)
{
    double probability = sampling_probability(block->size, block->rate);
    estimate_add(objects, (struct estimate){1 / probability,
                                            (1 - probability) / (probability * probability)});
    estimate_add(space, space_of(block));
}

static size_t lost_row(struct heap *heap)
{
    static const struct frame none;
    return row_for(heap, (struct stack_trace){.frames = &none}, 0);
}

void heap_allocate(struct heap *heap, const struct allocation *allocation)
{
    struct block block = {row_for(heap, allocation->stack, allocation->size), allocation->size,
                          allocation->rate, allocation->time};
    struct snapshot_row *row = &heap->rows.items[block.row];
    count_block(&block, &row->values[ALLOC_OBJECTS], &row->values[ALLOC_SPACE]);
    row->samples++;
    heap->own.samples++;
    if (heap->all_processes)
        heap->all_processes->samples++;
    if (!allocation->id)
        return;
    if (allocation->untracked) {
        block.row = lost_row(heap);
        row = &heap->rows.items[block.row];
        count_block(&block, &row->values[INUSE_OBJECTS], &row->values[INUSE_SPACE]);
    } else {
        *(struct block *)map_insert(&heap->live, allocation->id) = block;
    }
    change_live_bytes(heap, block.row, space_of(&block));
    heap->peaks += reaches_peak(&heap->own);
    if (heap->all_processes)
        reaches_peak(heap->all_processes);
}

struct rate_history *heap_rates(struct heap *heap)
{
    return &heap->rates;
}

void heap_note_unseen_calls(struct heap *heap)
{
    heap->has_unseen_calls = true;
}

void heap_note_final_size(struct heap *heap, uint64_t now, uint64_t most)
{
    heap->final_size = now;
    heap->largest_size = most;
}

void heap_lose(struct heap *heap, uint64_t objects, uint64_t bytes)
{
    size_t row = lost_row(heap);
    heap->rows.items[row].values[ALLOC_OBJECTS].value += (double)objects;
    heap->rows.items[row].values[ALLOC_SPACE].value += (double)bytes;
}

void heap_free(struct heap *heap, uint64_t id)
{
    struct block block;
    if (map_remove(&heap->live, id, &block))
        change_live_bytes(heap, block.row, negated(space_of(&block)));
}

void heap_free_all(struct heap *heap)
{
    map_clear(&heap->live);
    for (size_t row = 0; row < heap->rows.count; row++) {
        struct estimate *values = heap->rows.items[row].values;
        values[INUSE_OBJECTS] = values[INUSE_SPACE] = (struct estimate){0};
        change_live_bytes(heap, row, negated(heap->row_gauges.items[row].now));
    }
}

/* The lowest power of two that, as a rate, is expected to leave at most so many live samples. */
static uint64_t rate_that_leaves(const struct heap *heap, double samples)
{
    double counts[64] = {0}, weights[64] = {0}, heavier = (double)heap->live.count, lighter = 0;
    MAP_EACH (slot, &heap->live) {
        uint64_t weight = weight_of(map_value_at(&heap->live, slot));
        int power = 63 - __builtin_clzll(weight);
        counts[power]++;
        weights[power] += (double)weight;
    }
    int power = 0;
    for (; power < 63 && heavier + lighter / (double)(UINT64_C(1) << power) > samples; power++) {
        heavier -= counts[power];
        lighter += weights[power];
    }
    return UINT64_C(1) << power;
}

/* Resamples the live blocks at a coarser rate: one whose weight is below that rate survives with
 * probability weight / rate, and then weighs the rate. Old and new samples so end with equal
 * weights, whereas dropping half of all samples each time would leave few old ones. */
void heap_thin(struct heap *heap, size_t max_live, uint64_t *random, struct map *dropped)
{
    if (heap->live.count <= max_live)
        return;
    uint64_t rate = rate_that_leaves(heap, 0.75 * (double)max_live);
    heap->thinned_to = max_u64(heap->thinned_to, rate);
    MAP_EACH (slot, &heap->live) {
        struct block *block = map_value_at(&heap->live, slot);
        if (!sampling_chooses(weight_of(block), rate, random_next(random)))
            map_insert(dropped, heap->live.keys[slot]);
        change_live_bytes(heap, block->row, negated(space_of(block)));
        block->rate = max_u64(block->rate, rate);
        change_live_bytes(heap, block->row, space_of(block));
    }
    MAP_EACH (slot, dropped)
        heap_free(heap, dropped->keys[slot]);
}

struct snapshot *heap_snapshot(const struct heap *heap, uint64_t allocated_by)
{
    struct snapshot *snapshot = xzalloc(1, sizeof *snapshot);
    struct sampling_info *sampling = &snapshot->sampling;
    *sampling = (struct sampling_info){
        .rates = heap->rates,
        .samples = heap->own.samples,
        .live_samples = heap->live.count,
        .thinned_to = heap->thinned_to,
        .has_losses = heap->has_losses,
        .has_unseen_calls = heap->has_unseen_calls,
    };
    snapshot->has_too_many_stacks = heap->has_too_many_stacks;
    snapshot->rows.items = xcopy(heap->rows.items, heap->rows.count * sizeof *heap->rows.items);
    snapshot->rows.count = snapshot->rows.capacity = heap->rows.count;
    for (size_t row = 0; row < heap->rows.count; row++) {
        const struct row_gauge *gauge = &heap->row_gauges.items[row];
        snapshot->rows.items[row].values[PEAK_SPACE] =
            gauge->peak == heap->peaks ? gauge->at_peak : gauge->now;
    }
    MAP_EACH (slot, &heap->live) {
        const struct block *block = map_value_at(&heap->live, slot);
        struct estimate *values = snapshot->rows.items[block->row].values;
        if (block->time <= allocated_by)
            count_block(block, &values[INUSE_OBJECTS], &values[INUSE_SPACE]);
        else
            count_block(block, &sampling->live_blocks, &sampling->live_bytes);
    }
    estimate_add(&sampling->live_blocks, snapshot_total(snapshot, INUSE_OBJECTS));
    estimate_add(&sampling->live_bytes, snapshot_total(snapshot, INUSE_SPACE));
    return snapshot;
}
