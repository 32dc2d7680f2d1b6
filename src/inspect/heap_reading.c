#include "inspect/heap_reading.h"

#include <stdio.h>

#include "base/units.h"
#include "hooks/main_allocator.h"

/* A static program takes less than this with sbrk at its start, and malloc's first call takes more.
 */
#define STARTUP_BREAK (UINT64_C(64) << 10)

static void release_map(struct heap_map *map)
{
    VEC_FREE(&map->areas);
    VEC_FREE(&map->bookkeeping);
    VEC_FREE(&map->own_blocks);
    VEC_FREE(&map->tcaches);
}

static void merge_map(struct heap_map *all, const struct heap_map *one)
{
    VEC_EACH (area, &one->areas)
        range_list_add(&all->areas, *area);
    VEC_EACH (range, &one->bookkeeping)
        range_list_add(&all->bookkeeping, *range);
    VEC_EACH (pointer, &one->own_blocks)
        VEC_PUSH(&all->own_blocks, *pointer);
    VEC_EACH (tcache, &one->tcaches)
        VEC_PUSH(&all->tcaches, *tcache);
    range_list_sort(&all->areas);
    range_list_sort(&all->bookkeeping);
    all->allocated += one->allocated;
    all->trimmable += one->trimmable;
    all->unread += one->unread;
    all->blocks += one->blocks;
    all->resident_in_use += one->resident_in_use;
    all->is_locked |= one->is_locked;
}

/* Returns how many blocks the walker found. */
static uint64_t walk_with(bool (*walker)(struct heap_walk *), enum heap_allocator allocator,
                          struct heap_walk walk, struct heap_reading *heap)
{
    bool is_found = walker(&walk);
    if (is_found && (!heap->allocator || walk.map.allocated > heap->map.allocated)) {
        heap->allocator = allocator;
        heap->map.arenas = walk.map.arenas;
    }
    if (is_found)
        merge_map(&heap->map, &walk.map);
    release_map(&walk.map);
    return is_found ? walk.map.blocks : 0;
}

static bool is_named(const char *allocator, const char *name)
{
    return allocator && strcmp(allocator, name) == 0;
}

/* glibc sets its arena up at the first call, and takes its first memory with sbrk, which leaves a
 * mapping of that name. A core file has no names. */
static bool has_never_allocated(const struct reader *reader)
{
    VEC_EACH (mapping, &reader->maps.mappings) {
        if (strcmp(mapping->path, "[heap]") == 0 && range_size(mapping->range) > STARTUP_BREAK)
            return false;
    }
    return reader->tid && !reader->pages.swapped.count;
}

const char *heap_reading_interruption(const struct subject *subject)
{
    if (subject->reader->is_gone)
        return subject->reader->tid ? "it ended or called exec while its heap was read"
                                    : "the core file could not be read";
    switch (subject->progress->state) {
    case PROGRESS_TIMED_OUT:
        return "the time for reading its heap ran out; `cmemprof-attach inspect` has no such limit";
    case PROGRESS_CANCELLED:
        return "the reading of its heap was interrupted";
    default:
        return NULL;
    }
}

static void explain_unknown(struct heap_reading *heap, const struct subject *subject,
                            const char *allocator)
{
    const char *cause = heap_reading_interruption(subject);
    if (!cause && subject->reader->pages.swapped.count && !subject->reader->tid)
        cause = "the allocator's structures were cut off the core file";
    if (cause)
        snprintf(heap->note, sizeof heap->note, "%s", cause);
    else if (is_named(allocator, "glibc") || is_named(allocator, "jemalloc"))
        snprintf(heap->note, sizeof heap->note,
                 "the structures of %s were not found: they are corrupt, in swap, or of a release "
                 "that cannot be read",
                 allocator);
    else if (allocator)
        snprintf(heap->note, sizeof heap->note,
                 "it uses %s, and only the heaps of glibc and jemalloc 5 can be read", allocator);
    else
        snprintf(heap->note, sizeof heap->note,
                 "it has no heap of glibc or jemalloc 5, and no other can be read");
}

static void explain_unread(struct heap_reading *heap, const struct reader *reader)
{
    const char *cause = !reader->pages.swapped.count ? "corrupt, or changed while it was read"
                        : reader->tid                ? "in swap, or corrupt"
                                                     : "cut off the core file, or corrupt";
    snprintf(heap->note, sizeof heap->note, "%s of its heap could not be read: that is %s",
             units_size((double)heap->map.unread).text, cause);
}

/* What is gone may be a thread's cache, or a whole heap, which leaves no trace in the rest. */
static bool lacks_memory(const struct reader *reader)
{
    return !reader->tid && (reader->is_damaged || reader->pages.swapped.count);
}

static uint64_t count_private_bytes(const struct reader *reader)
{
    return range_list_overlap(&reader->pages.anonymous, (struct range){0, UINT64_MAX});
}

void heap_reading_take(struct heap_reading *heap, struct subject *subject, const char *allocator,
                       void (*visit)(void *context, uint64_t address, uint64_t size), void *context)
{
    const struct heap_walk walk = {subject, .visit = visit, .context = context};
    bool is_glibc = !allocator || is_named(allocator, "glibc");
    bool may_wrap_glibc = is_named(allocator, OWN_MALLOC);
    *heap = (struct heap_reading){0};
    progress_begin(subject->progress, "listing the blocks", count_private_bytes(subject->reader));

    /* A program can call jemalloc by prefixed names, while its libraries use glibc. */
    walk_with(jemalloc_walk, HEAP_JEMALLOC, walk, heap);
    bool has_jemalloc = heap->allocator == HEAP_JEMALLOC;
    if (has_jemalloc || is_glibc || may_wrap_glibc)
        heap->has_glibc_blocks = walk_with(glibc_walk, HEAP_GLIBC, walk, heap) > 0;
    if (may_wrap_glibc && !has_jemalloc && !heap->has_glibc_blocks)
        heap->allocator = HEAP_UNKNOWN;
    if (!heap->allocator && is_named(allocator, "glibc") && has_never_allocated(subject->reader))
        heap->allocator = HEAP_GLIBC;

    if (heap_reading_interruption(subject))
        heap->allocator = HEAP_UNKNOWN;
    if (!heap->allocator)
        explain_unknown(heap, subject, allocator);
    else if (heap->map.unread)
        explain_unread(heap, subject->reader);
    else if (lacks_memory(subject->reader))
        snprintf(heap->note, sizeof heap->note,
                 "the core file is %s, so blocks may be missing, or be counted though free",
                 subject->reader->is_damaged ? "damaged" : "truncated");
    heap->is_partial = heap->allocator && heap->note[0];
}

void heap_reading_release(struct heap_reading *heap)
{
    release_map(&heap->map);
}
