#include "heap/heap.h"

#include "base/clock.h"
#include "base/hash.h"
#include "heap/sampling.h"
#include "heap/series.h"
#include "heap/snapshot_contents.h"
#include "heap/thinning.h"

/* The least weight of a sample that may make the heap grow under GROWTH_LARGE_BLOCKS. */
#define LARGE_WEIGHT (UINT64_C(64) << 10)

/* After so many of its resized blocks were freed, a stack is taken to build short-lived buffers. */
#define TRANSIENT_FREES 3

static const struct frame TOO_MANY = {NULL, FRAME_TOO_MANY};

/* The rows hold the cumulative totals. The in-use totals are summed from the live blocks for each
 * snapshot: they depend on the blocks' ages, and adding and subtracting fractional object counts
 * would leave rounding errors. */
struct heap {
    struct rows rows;
    struct pages blocks; /* struct block */
    struct map slot_by_id;
    uint64_t highest_id;
    VEC(uint32_t) free_slots;
    size_t left_by_thinning;
    uint64_t began;             /* when it was created, or last emptied by an exec */
    struct heap_totals program; /* since then */
    struct gauge gauge;
    struct series series;
    struct map resized_frees; /* how many, by the address of a permanent stack's frames */
    struct sampling_info sampling;
    uint32_t lost_row;
    double earlier_peak; /* the upper bound of the peak before the last exec */
    enum heap_growth growth;
    bool has_refused_samples;
};

struct heap *heap_create(struct gauge *all_processes)
{
    struct heap *heap = xzalloc(1, sizeof *heap);
    rows_init(&heap->rows);
    heap->blocks = PAGES_OF(struct block);
    heap->slot_by_id = MAP_OF(uint32_t);
    heap->resized_frees = MAP_OF(uint64_t);
    series_init(&heap->series);
    heap->gauge.whole = all_processes;
    heap->began = clock_now();
    return heap;
}

void heap_leave_shared_gauge(struct heap *heap)
{
    gauge_leave_whole(&heap->gauge);
}

static void clear_blocks(struct heap *heap)
{
    pages_clear(&heap->blocks);
    map_clear(&heap->slot_by_id);
    VEC_FREE(&heap->free_slots);
}

void heap_destroy(struct heap *heap)
{
    if (!heap)
        return;
    rows_release(&heap->rows);
    clear_blocks(heap);
    series_release(&heap->series);
    map_clear(&heap->resized_frees);
    free(heap);
}

static void count_as_live(struct heap *heap, struct block *block)
{
    gauge_add(&heap->gauge, block);
    rows_add_block(&heap->rows, block);
    estimate_add(&heap->sampling.live.objects, block_objects(block));
}

static void count_as_freed(struct heap *heap, const struct block *block)
{
    gauge_remove(&heap->gauge, block);
    rows_remove_block(&heap->rows, &heap->gauge, block);
    estimate_add(&heap->sampling.live.objects, estimate_negated(block_objects(block)));
}

static const struct row *row_of(const struct heap *heap, const struct block *block)
{
    return pages_read(&heap->rows.all, block->row);
}

static void add_to_series(struct heap *heap, const struct block *freed)
{
    series_add_freed(&heap->series, freed->row, row_of(heap, freed)->id, freed->appeared,
                     block_space(freed));
}

/* Takes a block out of the live ones. Returns NULL if none had that id, and else the block, without
 * its id. That lasts until another is tracked. */
static const struct block *untrack(struct heap *heap, uint64_t id)
{
    uint32_t slot;
    if (!id || !map_remove(&heap->slot_by_id, id, &slot))
        return NULL;
    struct block *block = pages_write(&heap->blocks, slot);
    count_as_freed(heap, block);
    block->id = 0;
    VEC_PUSH(&heap->free_slots, slot);
    return block;
}

static void track(struct heap *heap, struct block *block)
{
    if (block->id <= heap->highest_id)
        heap_free(heap, block->id);
    heap->highest_id = max_u64(heap->highest_id, block->id);
    count_as_live(heap, block);
    uint32_t slot = heap->free_slots.count ? heap->free_slots.items[--heap->free_slots.count]
                                           : (uint32_t)pages_append(&heap->blocks);
    *(uint32_t *)map_insert(&heap->slot_by_id, block->id) = slot;
    gauge_mark(&heap->gauge);
    *(struct block *)pages_write(&heap->blocks, slot) = *block;
}

static struct row *lost_row(struct heap *heap)
{
    static const struct frame none;
    heap->sampling.has_losses = true;
    rows_get_permanent(&heap->rows, (struct row_key){.stack = {.frames = &none}}, &heap->lost_row);
    return pages_write(&heap->rows.all, heap->lost_row);
}

/* A `call_rate` of 0 is none. */
static void include_rate(struct heap *heap, uint64_t rate, uint64_t call_rate)
{
    struct sampling_info *sampling = &heap->sampling;
    rate = call_rate == 1 ? 1 : max_u64(rate, 1);
    sampling->lowest_rate = sampling->lowest_rate ? min_u64(sampling->lowest_rate, rate) : rate;
    sampling->is_by_size_alone |= !call_rate;
    for (size_t kind = 0; kind < SAMPLE_KIND_COUNT; kind++)
        sampling_rate_include(&sampling->coarsest[kind],
                              (struct sampling_rate){rate, call_rate ? call_rate : rate});
}

static void count_sample(struct heap *heap, const struct allocation *allocation)
{
    struct sampling_info *sampling = &heap->sampling;
    uint64_t size = max_u64(allocation->size, 1);
    include_rate(heap, allocation->rate, allocation->call_rate);
    sampling->smallest_size = sampling->samples ? min_u64(sampling->smallest_size, size) : size;
    sampling->has_losses |= allocation->stack.depth == 0 && !allocation->stack.truncated;
    sampling->samples++;
    if (heap->gauge.whole)
        heap->gauge.whole->samples++;
}

void heap_limit_growth(struct heap *heap, enum heap_growth growth)
{
    if (growth > heap->growth)
        heap->growth = growth;
    if (growth != GROWTH_FREE) {
        rows_stop_labelling(&heap->rows);
        heap->series.is_full = true;
    }
}

enum heap_growth heap_growth(const struct heap *heap)
{
    return heap->growth;
}

bool heap_has_every_block(const struct heap *heap)
{
    const struct sampling_info *sampling = &heap->sampling;
    return sampling_chose_every_call(sampling) &&
           sampling_coarsest_rate(sampling, SAMPLE_LIVE) == 1 && !sampling->thinned_to &&
           !sampling->has_losses && !sampling->has_unseen_calls && !heap->has_refused_samples;
}

bool heap_has_refused_samples(const struct heap *heap)
{
    return heap->has_refused_samples;
}

static void note_refusal(struct heap *heap)
{
    heap->has_refused_samples = true;
    heap_note_unseen_calls(heap);
}

static struct row_key row_key_of(const struct allocation *allocation)
{
    return (struct row_key){allocation->stack, allocation->size, allocation->thread};
}

/* Sets the block's row. Returns false if that is the one of FRAME_TOO_MANY. */
static bool find_permanent_row(struct heap *heap, const struct allocation *allocation,
                               struct block *block)
{
    if (allocation->memo && rows_recall(&heap->rows, allocation, &block->row))
        return true;
    struct row_key key = row_key_of(allocation);
    struct stack_trace stack = key.stack;
    size_t number;
    bool refused =
        heap->growth != GROWTH_FREE && stack.depth &&
        !intern_find(&heap->rows.stacks, stack.frames, stack.depth * sizeof *stack.frames, &number);
    if (refused) {
        key.stack = (struct stack_trace){&TOO_MANY, .depth = 1};
        note_refusal(heap);
    }
    bool fits = rows_get_permanent(&heap->rows, key, &block->row) && !refused;
    if (allocation->memo && fits)
        rows_memorize(allocation, block->row);
    return fits;
}

/* The key of the block's stack in `resized_frees`, or 0. A block must be too large for any rate so
 * far to miss it: the end of a smaller one may be a further resize that got no sample. */
static uint64_t resized_frees_key(const struct heap *heap, const struct block *block)
{
    const struct row *row = row_of(heap, block);
    bool is_certain = block->size >= sampling_coarsest_rate(&heap->sampling, SAMPLE_LIVE);
    return is_certain && !row->is_late ? (uintptr_t)row->stack.frames : 0;
}

static bool is_transient(const struct heap *heap, const struct block *block)
{
    uint64_t key = resized_frees_key(heap, block);
    const uint64_t *frees = key ? map_find(&heap->resized_frees, key) : NULL;
    return frees && *frees >= TRANSIENT_FREES;
}

/* A resized block is as old as the one before it. If that had no sample, it is from before the
 * attach or of unknown age, and counts as old, so that no leak is hidden. The exception is a buffer
 * that may have started too small for a sample, at a stack that is known to free such buffers. It
 * cannot hide for long, since all its further resizes are seen. */
static void inherit_age(const struct heap *heap, struct block *block, const struct block *old)
{
    block->is_resized = true;
    if (old) {
        block->time = old->time;
        block->inherited = min_u64(old->inherited, block->size);
    } else if (heap_has_every_block(heap) || !is_transient(heap, block)) {
        block->time = max_u64(heap->began, heap->series.start);
        block->inherited = block->size;
    }
}

void heap_begin_batch(struct heap *heap)
{
    gauge_begin_batch(&heap->gauge);
}

void heap_end_batch(struct heap *heap)
{
    gauge_end_batch(&heap->gauge);
}

bool heap_allocate(struct heap *heap, const struct allocation *allocation)
{
    if (!heap->series.start)
        series_advance(&heap->series, clock_now());
    struct block block = {
        .id = allocation->id,
        .address = allocation->address,
        .size = allocation->size,
        .weight = sampling_weight(allocation->size, allocation->rate, allocation->call_rate),
        .time = allocation->time,
        .appeared = heap->series.present,
        .coin = hash_mix(allocation->id + hash_mix(allocation->time)) & 1,
    };
    const struct block *old = untrack(heap, allocation->old_id);
    if (old)
        add_to_series(heap, old);
    count_sample(heap, allocation);
    bool fits = find_permanent_row(heap, allocation, &block);
    heap->sampling.has_too_many_stacks |= !fits;
    struct row *row = pages_write(&heap->rows.all, block.row);
    struct block_sums sums = block_sums(&block);
    block_sums_add(&row->allocated, sums);
    heap->program.bytes += sums.space.value;
    heap->program.calls += sums.objects.value;
    heap->program.samples++;
    row->samples++;
    if (!block.id)
        return true;
    if (allocation->untracked) {
        lost_row(heap);
        block_sums_add(&heap->sampling.untracked, block_sums(&block));
        return true;
    }
    bool may_grow = heap->growth != GROWTH_LARGE_BLOCKS || block.weight >= LARGE_WEIGHT;
    if (!may_grow && !(fits && heap->free_slots.count)) {
        note_refusal(heap);
        return false;
    }
    if (!fits)
        block.row = rows_get_late(&heap->rows, &heap->gauge, row_key_of(allocation));
    if (allocation->resizes)
        inherit_age(heap, &block, old);
    track(heap, &block);
    return true;
}

void heap_note_poll(struct heap *heap, uint64_t rate, uint64_t call_rate)
{
    series_advance(&heap->series, clock_now());
    include_rate(heap, rate, call_rate);
}

void heap_note_unseen_calls(struct heap *heap)
{
    heap->sampling.has_unseen_calls = true;
}

void heap_note_unseen_frees(struct heap *heap)
{
    heap_note_unseen_calls(heap);
    heap->sampling.has_unseen_frees[SAMPLE_LIVE] = true;
    heap->sampling.has_unseen_frees[SAMPLE_PEAK] = true;
}

double heap_live_bytes(const struct heap *heap)
{
    return heap->gauge.now.value;
}

uint64_t heap_samples(const struct heap *heap)
{
    return heap->sampling.samples;
}

struct heap_totals heap_program_totals(const struct heap *heap)
{
    return heap->program;
}

size_t heap_live_samples(const struct heap *heap)
{
    return heap->slot_by_id.count;
}

bool heap_find_live(const struct heap *heap, uint64_t id, struct live_sample *sample)
{
    const uint32_t *slot = map_find(&heap->slot_by_id, id);
    if (!slot)
        return false;
    const struct block *block = pages_read(&heap->blocks, *slot);
    *sample =
        (struct live_sample){block->size, block_objects(block).value, row_of(heap, block)->id};
    return true;
}

/* The stack of a late row may be dropped with it. */
static void place_for_good(const struct heap *heap, const struct block *block, uint64_t id,
                           struct placed_block *placed)
{
    static const struct stack_trace TOO_MANY_STACK = {&TOO_MANY, .depth = 1};
    const struct row *row = row_of(heap, block);
    placed->id = id;
    placed->address = block->address;
    placed->size = block->size;
    placed->stack = *(row->is_late ? &TOO_MANY_STACK : &row->stack);
}

bool heap_find_block(const struct heap *heap, uint64_t id, struct placed_block *found)
{
    const uint32_t *slot = map_find(&heap->slot_by_id, id);
    if (slot)
        place_for_good(heap, pages_read(&heap->blocks, *slot), id, found);
    return slot;
}

void heap_visit_blocks(const struct heap *heap,
                       void (*visit)(void *context, const struct placed_block *block),
                       void *context)
{
    for (size_t slot = 0; slot < heap->blocks.count; slot++) {
        const struct block *block = pages_read(&heap->blocks, slot);
        if (!block->id)
            continue;
        struct placed_block sampled = {block->id, block->address, block->size,
                                       row_of(heap, block)->stack};
        visit(context, &sampled);
    }
}

uint64_t heap_coarsest_rate(const struct heap *heap)
{
    return sampling_coarsest_rate(&heap->sampling, SAMPLE_LIVE);
}

void heap_note_final_size(struct heap *heap, uint64_t now, uint64_t most)
{
    heap->sampling.ceiling[SAMPLE_LIVE] = (double)now;
    heap->sampling.ceiling[SAMPLE_PEAK] = fmax((double)most, heap->earlier_peak);
}

/* The estimate of a sum of unknown samples, none of which weighs more than `heaviest`. */
static struct estimate estimate_of_sum(uint64_t sum, uint64_t heaviest)
{
    double value = (double)sum;
    return heaviest > 1 ? (struct estimate){value, value * (double)heaviest, 0}
                        : (struct estimate){value, 0, value};
}

void heap_lose(struct heap *heap, uint64_t objects, uint64_t bytes)
{
    struct sampling_rate rate = heap->sampling.coarsest[SAMPLE_CUMULATIVE];
    struct block_sums lost = {estimate_of_sum(objects, rate.calls),
                              estimate_of_sum(bytes, rate.bytes)};
    block_sums_add(&lost_row(heap)->allocated, lost);
    block_sums_add(&heap->sampling.unrecorded, lost);
}

bool heap_take_block(struct heap *heap, uint64_t id, struct placed_block *taken)
{
    const struct block *block = untrack(heap, id);
    if (!block)
        return false;
    place_for_good(heap, block, id, taken);
    add_to_series(heap, block);
    uint64_t key = block->is_resized ? resized_frees_key(heap, block) : 0;
    if (key)
        ++*(uint64_t *)map_insert(&heap->resized_frees, key);
    return true;
}

void heap_free(struct heap *heap, uint64_t id)
{
    heap_take_block(heap, id, &(struct placed_block){0});
}

void heap_shrink(struct heap *heap, uint64_t id, uint64_t bytes)
{
    const uint32_t *slot = map_find(&heap->slot_by_id, id);
    if (!slot)
        return;
    struct block *block = pages_write(&heap->blocks, *slot);
    if (bytes >= block->size) {
        heap_free(heap, id);
        return;
    }
    struct estimate removed = block_space(block);
    uint64_t size = block->size - bytes;
    count_as_freed(heap, block);
    block->weight = (uint64_t)((unsigned __int128)block->weight * size / block->size);
    block->size = size;
    block->inherited = min_u64(block->inherited, size);
    count_as_live(heap, block);
    estimate_add(&removed, estimate_negated(block_space(block)));
    series_add_freed(&heap->series, block->row, row_of(heap, block)->id, block->appeared, removed);
}

/* The heap's figures as they are now. Untracked blocks are not in the gauge, since nothing would
 * take them out again. */
static struct sampling_info sampling_now(const struct heap *heap)
{
    struct sampling_info sampling = heap->sampling;
    sampling.live_samples = heap->slot_by_id.count;
    sampling.live.space = heap->gauge.now;
    block_sums_add(&sampling.live, sampling.untracked);
    sampling.peak = gauge_peak(&heap->gauge);
    return sampling;
}

void heap_free_all(struct heap *heap)
{
    struct sampling_info sampling = sampling_now(heap);
    heap->earlier_peak =
        sampling_bound_total(&sampling, &SAMPLE_TYPES[PEAK_SPACE], (struct estimate){0}).high;
    for (size_t slot = 0; slot < heap->blocks.count; slot++) {
        const struct block *block = pages_read(&heap->blocks, slot);
        if (!block->id)
            continue;
        count_as_freed(heap, block);
        add_to_series(heap, block);
    }
    clear_blocks(heap);
    heap->sampling.coarsest[SAMPLE_LIVE] = (struct sampling_rate){0};
    heap->sampling.has_unseen_frees[SAMPLE_LIVE] = false;
    heap->program = (struct heap_totals){0};
    heap->began = clock_now();
    memset(heap->sampling.ceiling, 0, sizeof heap->sampling.ceiling);
    heap->sampling.live = heap->sampling.untracked = (struct block_sums){0};
}

/* A block whose weight is below the one that the rate gives survives in proportion, and then has
 * that weight. Old and new samples so end with equal weights, whereas dropping half of all samples
 * each time would leave few old ones. Returns whether the block had a draw. */
static bool draw_again(struct heap *heap, size_t slot, struct sampling_rate rate, uint64_t *random,
                       struct map *dropped)
{
    struct block block = *(const struct block *)pages_read(&heap->blocks, slot);
    uint64_t weight = sampling_weight(block.size, rate.bytes, rate.calls);
    if (!block.id || block.weight >= weight)
        return false;
    if (!sampling_chooses(block.weight, weight, random_next(random))) {
        map_insert(dropped, block.id);
        untrack(heap, block.id); /* the survivors stand for it, also in the series */
        return true;
    }
    count_as_freed(heap, &block);
    block.weight = weight;
    count_as_live(heap, &block);
    *(struct block *)pages_write(&heap->blocks, slot) = block;
    return true;
}

void heap_thin(struct heap *heap, size_t max_live, struct sampling_rate cap, uint64_t *random,
               struct map *dropped)
{
    /* The cap may leave more than `max_live`. The next try then waits for half as many again. */
    size_t live = heap->slot_by_id.count;
    heap->left_by_thinning = min_u64(heap->left_by_thinning, live);
    if (live <= max_live ||
        (heap->left_by_thinning > max_live && live <= heap->left_by_thinning / 2 * 3))
        return;
    struct sampling_rate rate = thinning_rate(&heap->blocks, 0.9 * (double)max_live);
    rate = (struct sampling_rate){min_u64(rate.bytes, cap.bytes), min_u64(rate.calls, cap.calls)};
    bool has_drawn = false;
    for (size_t slot = 0; slot < heap->blocks.count; slot++)
        has_drawn |= draw_again(heap, slot, rate, random, dropped);
    heap->left_by_thinning = heap->slot_by_id.count;
    if (!has_drawn)
        return;
    heap->sampling.thinned_to = max_u64(heap->sampling.thinned_to, rate.bytes);
    sampling_rate_include(&heap->sampling.coarsest[SAMPLE_LIVE], rate);
    sampling_rate_include(&heap->sampling.coarsest[SAMPLE_PEAK], rate);
}

struct snapshot *heap_snapshot(const struct heap *heap, uint64_t allocated_by)
{
    struct snapshot_contents contents = {
        .rows = pages_share(&heap->rows.all),
        .blocks = pages_share(&heap->blocks),
        .late_stacks = late_stacks_share(heap->rows.late_stacks),
        .freed = pages_share(&heap->series.rows),
        .allocated_by = allocated_by,
        .lost_row = heap->lost_row,
        .peak_source = gauge_peak_source(&heap->gauge),
    };
    for (enum peak_view view = 0; view < VIEW_COUNT; view++)
        contents.moments[view] = heap->gauge.moments[view].serial;
    struct snapshot snapshot = {sampling_now(heap), xcopy(&contents, sizeof contents),
                                heap->series.start, heap->series.present, heap->series.has_gaps};
    snapshot.sampling.is_too_young = allocated_by < heap->began;
    return xcopy(&snapshot, sizeof snapshot);
}

uint64_t heap_snapshot_cost(const struct heap *heap)
{
    /* The heap copies each page that it writes while the snapshot shares it. */
    uint64_t copies = heap->rows.all.count * sizeof(struct row) +
                      heap->blocks.count * sizeof(struct block) +
                      heap->series.rows.count * heap->series.rows.item_size;
    return copies + heap->rows.all.count * (sizeof(struct snapshot_row) + sizeof(uint64_t));
}
