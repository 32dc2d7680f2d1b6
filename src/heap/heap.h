/* The accounts of one process: what each stack allocated, and which sampled blocks are live.
 * Memory grows with distinct stacks and live samples, never with the number of calls. */
#pragma once

#include "base/map.h"
#include "heap/event.h"
#include "heap/gauge.h"
#include "heap/snapshot.h"

struct heap;

/* `all_processes` is a gauge that the heaps of a run share, or NULL. The heap's live bytes count
 * towards it until heap_leave_shared_gauge(). */
struct heap *heap_create(struct gauge *all_processes);
void heap_leave_shared_gauge(struct heap *heap);

void heap_destroy(struct heap *heap);

/* How the heap may grow, from the most to the least. */
enum heap_growth {
    GROWTH_FREE,
    /* What a new stack allocates is under FRAME_TOO_MANY. Its blocks in use are still its own. */
    GROWTH_LIVE_STACKS,
    /* Besides, a sample of little weight counts as in use only if that takes no more memory. */
    GROWTH_LARGE_BLOCKS,
};

/* A limit is never relaxed. */
void heap_limit_growth(struct heap *heap, enum heap_growth growth);
enum heap_growth heap_growth(const struct heap *heap);

/* Whether that limit has affected a sample. No figure is exact after that. */
bool heap_has_refused_samples(const struct heap *heap);

/* These enclose many calls that allocate and free, to make them cheaper. Between them, no figure of
 * live bytes may be read, and no other heap may change. */
void heap_begin_batch(struct heap *heap);
void heap_end_batch(struct heap *heap);

/* Returns false if the heap may not grow to hold the block. The caller should then forget the block
 * too, or its own table goes on growing. */
bool heap_allocate(struct heap *heap, const struct allocation *allocation);

/* The sampler has delivered all its events up to now, and these are its rates. A `call_rate` of 0
 * is none. It must say so before it lowers either rate. */
void heap_note_poll(struct heap *heap, uint64_t rate, uint64_t call_rate);

/* Adds estimated totals under [lost], for sampled calls that produced no event. */
void heap_lose(struct heap *heap, uint64_t objects, uint64_t bytes);

/* Records that some of the process's allocator calls may never reach this heap: a function is not
 * hooked, or the process could not be read. No figure of the heap is exact after that. */
void heap_note_unseen_calls(struct heap *heap);

/* The same, where those calls may free blocks that the heap has. What it has in use, and its peak,
 * then have no lower bound. */
void heap_note_unseen_frees(struct heap *heap);

/* How many samples it has had, and how many of them are live. */
double heap_live_bytes(const struct heap *heap); /* an estimate */
uint64_t heap_samples(const struct heap *heap);
size_t heap_live_samples(const struct heap *heap);

/* What its present program has allocated, as estimated from so many samples. */
struct heap_totals {
    double bytes, calls;
    uint64_t samples;
};

struct heap_totals heap_program_totals(const struct heap *heap);

/* Whether every block that was allocated since its creation, and is live, has a sample. */
bool heap_has_every_block(const struct heap *heap);

struct live_sample {
    uint64_t size;
    double objects; /* how many blocks it stands for */
    uint64_t row;   /* snapshot_row.id */
};

/* False if no live sample has that id. */
bool heap_find_live(const struct heap *heap, uint64_t id, struct live_sample *sample);

/* Where a sampled block is, and what allocated it. */
struct placed_block {
    uint64_t id, address, size;
    struct stack_trace stack;
};

/* False if no live sample has that id. The stack lasts as long as the heap: a block that came after
 * the limit on stacks has FRAME_TOO_MANY. */
bool heap_find_block(const struct heap *heap, uint64_t id, struct placed_block *found);

/* As heap_find_block() and then heap_free(). */
bool heap_take_block(struct heap *heap, uint64_t id, struct placed_block *taken);

/* Calls `visit` for each live sample. The stacks last until the heap changes. */
void heap_visit_blocks(const struct heap *heap,
                       void (*visit)(void *context, const struct placed_block *block),
                       void *context);

/* No call of this size or more has gone without a sample by the choice of a rate. */
uint64_t heap_coarsest_rate(const struct heap *heap);

/* The process is exiting with `now` bytes of address space, and its last program never had more
 * than `most`. Its live blocks cannot have been larger, whatever the samples have missed. */
void heap_note_final_size(struct heap *heap, uint64_t now, uint64_t most);

/* An id that is not live is ignored. */
void heap_free(struct heap *heap, uint64_t id);

/* Takes bytes off a live block, which is freed when none are left. It keeps its age, and stands
 * for as many blocks as before. An id that is not live is ignored. */
void heap_shrink(struct heap *heap, uint64_t id, uint64_t bytes);

/* Frees every live block, for when exec has replaced the address space. */
void heap_free_all(struct heap *heap);

/* If there are more than `max_live` live samples, drops some at random and reweights the rest, so
 * that fewer are expected to remain, unless that would take a rate above `cap`. The ids of the
 * dropped ones become keys of `dropped`. */
void heap_thin(struct heap *heap, size_t max_live, struct sampling_rate cap, uint64_t *random,
               struct map *dropped);

/* Only blocks allocated no later than `allocated_by` count as in use. The heap must outlive the
 * snapshot, which shares its stacks. */
struct snapshot *heap_snapshot(const struct heap *heap, uint64_t allocated_by);

/* The most bytes that a snapshot made now, and its snapshot_rows(), would take. */
uint64_t heap_snapshot_cost(const struct heap *heap);
