#include "heap/heap.h"

#include "base/intern.h"
#include "heap/sampling.h"

_Static_assert(sizeof(struct frame) == sizeof(void *) + sizeof(uint64_t),
               "stacks are compared as bytes, so a frame must have no padding");

struct block {
    size_t row;
    uint64_t size, rate;
};

/* The rows hold what was allocated, and untracked blocks. What is in use is summed from the live
 * blocks for each snapshot, because adding and subtracting weights would leave a residue. */
struct heap {
    struct intern stacks;
    struct map row_by_key;
    VEC(struct snapshot_row) rows;
    struct map live; /* struct block, by id */
    uint64_t samples;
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
    struct block block = {row_for(heap, allocation), allocation->size, allocation->rate};
    struct estimate *measures = heap->rows.items[block.row].measures;
    count_block(&block, &measures[ALLOC_OBJECTS], &measures[ALLOC_SPACE]);
    heap->samples++;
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

struct snapshot *heap_snapshot(const struct heap *heap)
{
    struct snapshot *snapshot = xzalloc(1, sizeof *snapshot);
    snapshot->samples = heap->samples;
    snapshot->live_samples = heap->live.count;
    snapshot->rows.items = xcopy(heap->rows.items, heap->rows.count * sizeof *heap->rows.items);
    snapshot->rows.count = snapshot->rows.capacity = heap->rows.count;
    MAP_EACH (slot, &heap->live) {
        const struct block *block = map_value_at(&heap->live, slot);
        struct estimate *measures = snapshot->rows.items[block->row].measures;
        count_block(block, &measures[INUSE_OBJECTS], &measures[INUSE_SPACE]);
    }
    return snapshot;
}
