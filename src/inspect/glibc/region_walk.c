/* Whether a chunk is in use is told by the header after it. So a chunk is counted only once that
 * header has proved plausible too, and one torn or overwritten header costs no more than the two
 * chunks beside it. */
#include "inspect/glibc/region_walk.h"

/* So many plausible headers in a row show that a walk which went astray has found the way again. */
#define HEADERS_TO_RESUME 4
/* After a chunk of this size, reading ahead would mostly read what is skipped. */
#define LARGE_CHUNK (UINT64_C(32) << 10)
/* malloc_trim keeps the header and the links of a free chunk. */
#define FREE_CHUNK_FIELDS 48
#define MOST_EXTENSIONS 8

struct cursor {
    struct region_walker *walker;
    struct heap_map *map;
    struct reader *reader;
    const struct region *region;
    uint64_t end, limit;
    uint64_t area_start;   /* of the chunks that were followed without a break */
    uint64_t free_bytes;   /* as mallinfo2() counts them */
    struct range free_run; /* the latest neighbours that malloc_trim would merge */
    unsigned extensions;
};

static void end_free_run(struct cursor *cursor)
{
    struct range pages = {
        align_up(cursor->free_run.start + FREE_CHUNK_FIELDS, cursor->reader->page_size),
        align_down(cursor->free_run.end, cursor->reader->page_size)};
    if (pages.start < pages.end)
        cursor->map->trimmable += range_list_overlap(&cursor->reader->pages.resident, pages);
    cursor->free_run = (struct range){0};
}

static void add_free_chunk(struct cursor *cursor, uint64_t chunk, uint64_t size)
{
    if (cursor->free_run.end != chunk) {
        end_free_run(cursor);
        cursor->free_run.start = chunk;
    }
    cursor->free_run.end = chunk + size;
    cursor->free_bytes += size;
}

static void add_chunk(struct cursor *cursor, uint64_t chunk, uint64_t size, bool is_in_use)
{
    struct region_walker *walker = cursor->walker;
    if (walker->page_key != chunk_page_key(chunk)) {
        walker->page_key = chunk_page_key(chunk);
        walker->page = map_find(&walker->cached->pages, walker->page_key);
    }
    const struct cached_page *page = walker->page;
    if (!is_in_use || (page && chunk_bits_have(&page->in_fastbin, chunk)))
        add_free_chunk(cursor, chunk, size);
    else if (!page || !chunk_bits_have(&page->in_tcache, chunk))
        heap_walk_add_block(walker->walk, chunk + CHUNK_HEADER, size - CHUNK_OVERHEAD);
}

/* malloc_trim shortens the top chunk of the main arena alone. */
static void add_top(struct cursor *cursor, struct range top)
{
    cursor->free_bytes += range_size(top);
    if (cursor->free_run.end == top.start) {
        top.start = cursor->free_run.start;
        cursor->free_run = (struct range){0};
    }
    uint64_t spare =
        align_down(minus_u64(range_size(top), SMALLEST_CHUNK + 1), cursor->reader->page_size);
    if (cursor->region->is_main)
        cursor->map->trimmable += range_list_overlap(&cursor->reader->pages.resident,
                                                     (struct range){top.end - spare, top.end});
}

/* A chunk of only a header is a fence: the main arena puts two before memory that is not its own,
 * and another arena one before the empty header that ends a full heap. */
static bool is_plausible(const struct cursor *cursor, uint64_t chunk, uint64_t word)
{
    uint64_t size = chunk_size(word);
    if (word & (cursor->region->is_main ? IS_MMAPPED | NON_MAIN_ARENA : IS_MMAPPED))
        return false;
    if (!size)
        return !cursor->region->is_main && word == PREV_INUSE &&
               chunk + CHUNK_HEADER == cursor->end;
    return size % CHUNK_ALIGNMENT == 0 && size <= cursor->limit - chunk;
}

static bool can_follow(struct chunk_header next, uint64_t size)
{
    return next.size_and_flags & PREV_INUSE || next.prev_size == size;
}

static bool starts_chain(struct cursor *cursor, uint64_t chunk, uint64_t word)
{
    for (int count = 1; is_plausible(cursor, chunk, word) && chunk_size(word) >= SMALLEST_CHUNK;
         count++) {
        uint64_t size = chunk_size(word);
        struct chunk_header next;
        if (chunk + size >= cursor->end - CHUNK_HEADER)
            return chunk + size == cursor->end ||
                   (!cursor->region->is_main && chunk + size < cursor->end);
        if (count == HEADERS_TO_RESUME)
            return true;
        chunk += size;
        reader_peek(cursor->reader, chunk, &next, sizeof next);
        if (!can_follow(next, size))
            return false;
        word = next.size_and_flags;
    }
    return false;
}

static struct chunk_header header_at(struct cursor *cursor, uint64_t chunk, uint64_t read_to)
{
    return *(const struct chunk_header *)window_at(&cursor->walker->window, chunk, CHUNK_HEADER,
                                                   read_to);
}

/* The first chunk at or after `from` that the walk can go on from, or the region's end. */
static uint64_t find_way(struct cursor *cursor, uint64_t from)
{
    struct progress *progress = cursor->walker->walk->subject->progress;
    window_forget(&cursor->walker->window);
    reader_forget(cursor->reader);
    RANGE_EACH_PART (part, &cursor->reader->pages.resident, (struct range){from, cursor->end}) {
        for (uint64_t at = part.start; at + CHUNK_HEADER <= part.end; at += CHUNK_ALIGNMENT) {
            if ((at == from || at % CPU_SMALLEST_PAGE == 0) && !progress_advance(progress, 0))
                return cursor->end;
            if (starts_chain(cursor, at, header_at(cursor, at, part.end).size_and_flags))
                return at;
        }
    }
    return cursor->end;
}

/* What is skipped is left out of the areas, so its pointers still hold their blocks. */
static uint64_t skip(struct cursor *cursor, uint64_t chunk, bool is_foreign)
{
    uint64_t next = find_way(cursor, min_u64(chunk + CHUNK_HEADER, cursor->end));
    range_list_add(&cursor->map->areas, (struct range){cursor->area_start, chunk});
    cursor->area_start = next;
    cursor->map->unread += is_foreign ? 0 : next - chunk;
    return next;
}

/* Decides about a chunk that has no plausible successor in the region as it was found: the heap may
 * have grown or shrunk since. Returns whether the region's end has moved. */
static bool update_end(struct cursor *cursor)
{
    struct range top = arena_top(cursor->reader, &cursor->region->arena);
    bool is_in_other_heap =
        !cursor->region->is_main && top.end - cursor->region->range.start > HEAP_SIZE;
    if (is_in_other_heap || top.end == cursor->end || top.start < cursor->region->first_chunk ||
        top.end <= top.start || top.end > cursor->limit || top.end % cursor->reader->page_size ||
        cursor->extensions == MOST_EXTENSIONS)
        return false;
    cursor->extensions++;
    cursor->end = top.end;
    window_forget(&cursor->walker->window);
    return true;
}

/* glibc counts foreign memory as its own only if it has taken more beyond it. */
static uint64_t skip_foreign(struct cursor *cursor, uint64_t fence)
{
    uint64_t next = skip(cursor, fence, true);
    if (next == cursor->end)
        cursor->free_bytes += minus_u64(next, align_up(fence, cursor->reader->page_size));
    return next;
}

/* Counts one chunk, and returns the next. */
static uint64_t step(struct cursor *cursor, uint64_t chunk, struct chunk_header *header)
{
    uint64_t size = chunk_size(header->size_and_flags), next = chunk + size;
    if (size >= SMALLEST_CHUNK && next == cursor->end) {
        add_top(cursor, (struct range){chunk, next});
        return next;
    }
    if (size == CHUNK_HEADER && cursor->region->is_main) {
        uint64_t fence_end = next + CHUNK_HEADER;
        return fence_end >= cursor->end ? cursor->end : skip_foreign(cursor, next);
    }
    if (next < cursor->end) {
        *header = header_at(cursor, next, size < LARGE_CHUNK ? cursor->end : 0);
        if (is_plausible(cursor, next, header->size_and_flags) && can_follow(*header, size)) {
            if (!chunk_size(header->size_and_flags))
                return cursor->end;
            if (size >= SMALLEST_CHUNK) {
                add_chunk(cursor, chunk, size, header->size_and_flags & PREV_INUSE);
                return next;
            }
        }
    }
    return update_end(cursor) ? chunk : skip(cursor, chunk, false);
}

void region_walk(struct region_walker *walker, const struct region *region, uint64_t limit)
{
    struct subject *subject = walker->walk->subject;
    struct cursor cursor = {walker,
                            &walker->walk->map,
                            subject->reader,
                            region,
                            region->range.end,
                            limit,
                            .area_start = region->range.start};
    struct chunk_header header = {0};
    uint64_t chunk = region->first_chunk, header_of = 0, reported = chunk;
    while (chunk + CHUNK_HEADER <= cursor.end) {
        if (chunk - reported >= WINDOW_SIZE) {
            if (!progress_advance(subject->progress, chunk - reported))
                break;
            reported = chunk;
        }
        if (header_of != chunk) {
            header = header_at(&cursor, chunk, cursor.end);
            if (!is_plausible(&cursor, chunk, header.size_and_flags) ||
                !chunk_size(header.size_and_flags)) {
                chunk = skip(&cursor, chunk, false);
                continue;
            }
        }
        uint64_t expected = chunk + chunk_size(header.size_and_flags),
                 area_start = cursor.area_start;
        chunk = step(&cursor, chunk, &header);
        header_of = chunk == expected && cursor.area_start == area_start ? chunk : 0;
    }
    end_free_run(&cursor);
    range_list_add(&cursor.map->areas, (struct range){cursor.area_start, cursor.end});
    cursor.map->allocated += minus_u64(cursor.end - region->range.start, cursor.free_bytes);
}
