/* The walker for glibc's malloc, from 2.17 on. It counts as mallinfo2() does: uordblks + hblkhd. */
#include "inspect/glibc/cached_chunks.h"
#include "inspect/glibc/chunk.h"
#include "inspect/glibc/mapped_chunks.h"
#include "inspect/glibc/region_walk.h"

/* A busy heap always has a few torn headers. More than one part in so many is reported. */
#define TOLERATED_TEAR 200

static void add_mapped_chunk(struct heap_walk *walk, const struct mapped_chunk *chunk,
                             const struct cached_chunks *cached)
{
    uint64_t header = chunk->block - CHUNK_HEADER;
    const struct cached_page *page = map_find(&cached->pages, chunk_page_key(header));
    walk->header_size = CHUNK_HEADER;
    if (!page || !chunk_bits_have(&page->in_tcache, header))
        heap_walk_add_block(walk, chunk->block, chunk->range.end - chunk->block);
    range_list_add(&walk->map.areas, chunk->range);
}

/* Regions and mapped chunks lie among each other, and blocks must come in order. */
static void add_blocks(struct heap_walk *walk, const struct arenas *arenas,
                       const struct mapped_chunks *mapped, const struct cached_chunks *cached)
{
    struct region_walker walker = {walk, {.reader = walk->subject->reader}, .cached = cached};
    const struct mapped_chunk *chunks = mapped->list.items;
    size_t next = 0;
    VEC_EACH (region, &arenas->regions) {
        while (next < mapped->list.count && chunks[next].block < region->range.start)
            add_mapped_chunk(walk, &chunks[next++], cached);
        bool is_last = region == &arenas->regions.items[arenas->regions.count - 1];
        uint64_t limit = is_last ? UINT64_C(1) << CPU_ADDRESS_BITS : region[1].range.start;
        if (next < mapped->list.count)
            limit = min_u64(limit, chunks[next].range.start);
        walk->header_size = CHUNK_OVERHEAD;
        if (progress_advance(walk->subject->progress, 0))
            region_walk(&walker, region, limit);
    }
    while (next < mapped->list.count)
        add_mapped_chunk(walk, &chunks[next++], cached);
    window_release(&walker.window);
}

bool glibc_walk(struct heap_walk *walk)
{
    struct subject *subject = walk->subject;
    struct heap_map *map = &walk->map;
    struct arenas arenas;
    if (!arenas_find(subject, &arenas)) {
        arenas_release(&arenas);
        return false;
    }
    struct cached_chunks cached;
    struct mapped_chunks mapped = mapped_chunks_find(subject, &arenas);
    cached_chunks_find(subject, &arenas, &cached);
    add_blocks(walk, &arenas, &mapped, &cached);

    map->allocated += mapped.bytes + arenas.missing;
    map->unread += mapped.missing + arenas.missing + cached.lost;
    if (map->unread && map->unread <= map->allocated / TOLERATED_TEAR &&
        arenas_have_changed(subject->reader, &arenas))
        map->unread = 0;
    map->arenas = arenas.list.count;
    map->is_locked = arenas.is_locked;
    range_list_add(&map->bookkeeping, arenas.main_state);
    VEC_EACH (tcache, &cached.tcaches)
        VEC_PUSH(&map->tcaches, *tcache);

    cached_chunks_release(&cached);
    VEC_FREE(&mapped.list);
    arenas_release(&arenas);
    return true;
}
