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

/* The rows hold what was allocated, and untracked blocks. What is in use is summed from the live
 * blocks for each snapshot, because adding and subtracting weights would leave a residue. */
struct heap {
    struct intern stacks;
    struct map row_by_key;
    VEC(struct snapshot_row) rows;
    struct map live; /* struct block, by id */
    uint64_t samples, thinned_to;
};

struct heap *heap_create(void)
{
    struct heap *heap = xzalloc(1, sizeof *heap);
    heap->row_by_key = MAP_OF(size_t);
    heap->live = MAP_OF(struct block);
    return heap;
}

void heap_destroy(struct heap *heap)
{
    if (!heap)
        return;
    intern_clear(&heap->stacks);
    map_clear(&heap->row_by_key);
    VEC_FREE(&heap->rows);
    map_clear(&heap->live);
    free(heap);
}

static uint64_t size_class_of(uint64_t size)
{
    if (size <= 1)
        return size;
    return UINT64_C(1) << min_u64(64 - (uint64_t)__builtin_clzll(size - 1), 63);
}

static size_t row_for(struct heap *heap, const struct allocation *allocation)
{
    size_t stack =
        intern_add(&heap->stacks, allocation->frames, allocation->depth * sizeof(struct frame));
    uint64_t size_class = size_class_of(allocation->size);
    uint64_t class_number = (uint64_t)__builtin_ffsll((long long)size_class); /* 0 to 64 */
    uint64_t key = (stack + 1) << 8 | class_number << 1 | allocation->truncated;

    const size_t *known = map_find(&heap->row_by_key, key);
    if (known)
        return *known;
    size_t row = heap->rows.count;
    *(size_t *)map_insert(&heap->row_by_key, key) = row;
    VEC_PUSH(&heap->rows, (struct snapshot_row){
                              .frames = heap->stacks.entries.items[stack].bytes,
                              .depth = allocation->depth,
                              .truncated = allocation->truncated,
                              .size_class = size_class,
                          });
    return row;
}

/* The Horvitz-Thompson estimate of what one sample stands for, and of its variance. */
static void count_block(const struct block *block, struct estimate *objects, struct estimate *space)
{
    double probability = sampling_probability(block->size, block->rate);
    double variance = (1 - probability) / (probability * probability);
    double size = (double)block->size;
    estimate_add(objects, (struct estimate){1 / probability, variance});
    estimate_add(space, (struct estimate){size / probability, variance * size * size});
}

static struct estimate *lost_measures(struct heap *heap)
{
    static const struct frame none;
    size_t row = row_for(heap, &(struct allocation){.frames = &none});
    return heap->rows.items[row].measures;
}

void heap_allocate(struct heap *heap, const struct allocation *allocation)
{
    struct block block = {row_for(heap, allocation), allocation->size, allocation->rate,
                          allocation->time};
    struct estimate *measures = heap->rows.items[block.row].measures;
    count_block(&block, &measures[ALLOC_OBJECTS], &measures[ALLOC_SPACE]);
    heap->samples++;
    heap->rows.items[block.row].samples++;
    if (!allocation->id)
        return;
    if (allocation->untracked) {
        measures = lost_measures(heap);
        count_block(&block, &measures[INUSE_OBJECTS], &measures[INUSE_SPACE]);
    } else {
        *(struct block *)map_insert(&heap->live, allocation->id) = block;
    }
}

void heap_lose(struct heap *heap, uint64_t objects, uint64_t bytes)
{
    struct estimate *measures = lost_measures(heap);
    measures[ALLOC_OBJECTS].value += (double)objects;
    measures[ALLOC_SPACE].value += (double)bytes;
}

void heap_free(struct heap *heap, uint64_t id)
{
    map_remove(&heap->live, id, NULL);
}

void heap_free_all(struct heap *heap)
{
    map_clear(&heap->live);
    VEC_EACH (row, &heap->rows)
        row->measures[INUSE_OBJECTS] = row->measures[INUSE_SPACE] = (struct estimate){0};
}

/* The bytes that a sample stands for, were it not empty. */
static uint64_t weight_of(const struct block *block)
{
    return max_u64(block->size, block->rate);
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

/* A second draw makes each light sample one of the coarser rate. Old and new samples so end with
 * equal weights, where halving them all would wear the old ones away. */
void heap_thin(struct heap *heap, size_t most, uint64_t *random, struct map *dropped)
{
    if (heap->live.count <= most)
        return;
    uint64_t rate = rate_that_leaves(heap, 0.75 * (double)most);
    heap->thinned_to = max_u64(heap->thinned_to, rate);
    MAP_EACH (slot, &heap->live) {
        struct block *block = map_value_at(&heap->live, slot);
        if (!sampling_chooses(weight_of(block), rate, random_next(random)))
            map_insert(dropped, heap->live.keys[slot]);
        block->rate = max_u64(block->rate, rate);
    }
    MAP_EACH (slot, dropped)
        heap_free(heap, dropped->keys[slot]);
}

struct snapshot *heap_snapshot(const struct heap *heap, uint64_t latest)
{
    struct snapshot *snapshot = xzalloc(1, sizeof *snapshot);
    snapshot->samples = heap->samples;
    snapshot->live_samples = heap->live.count;
    snapshot->thinned_to = heap->thinned_to;
    snapshot->rows.items = xcopy(heap->rows.items, heap->rows.count * sizeof *heap->rows.items);
    snapshot->rows.count = snapshot->rows.capacity = heap->rows.count;
    MAP_EACH (slot, &heap->live) {
        const struct block *block = map_value_at(&heap->live, slot);
        struct estimate *measures = snapshot->rows.items[block->row].measures;
        if (block->time <= latest)
            count_block(block, &measures[INUSE_OBJECTS], &measures[INUSE_SPACE]);
        else
            count_block(block, &snapshot->live_objects, &snapshot->live_space);
    }
    estimate_add(&snapshot->live_objects, snapshot_total(snapshot, INUSE_OBJECTS));
    estimate_add(&snapshot->live_space, snapshot_total(snapshot, INUSE_SPACE));
    return snapshot;
}
