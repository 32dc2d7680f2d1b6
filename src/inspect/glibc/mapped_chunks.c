#include "inspect/glibc/mapped_chunks.h"

#include "inspect/glibc/chunk.h"
#include "inspect/glibc/parameters.h"

struct search {
    struct subject *subject;
    struct mapped_chunks chunks;
    struct parameters wanted;
    bool bytes_drift; /* in the release that dropped the fastbins */
    uint64_t found;
    range_list unclaimed;
};

static struct chunk_header read_header(struct reader *reader, uint64_t chunk)
{
    struct chunk_header header;
    reader_read(reader, chunk, &header, sizeof header);
    return header;
}

/* The mapping's size, if the header is that of a chunk at this offset in it; or 0. From 2.43 on,
 * the chunk ends a header before the mapping does. */
static uint64_t mapping_size(const struct reader *reader, struct chunk_header header,
                             uint64_t offset)
{
    uint64_t end = offset + chunk_size(header.size_and_flags);
    uint64_t size = align_up(end, reader->page_size);
    bool is_mapped = header.size_and_flags % CHUNK_ALIGNMENT == IS_MMAPPED &&
                     (header.prev_size & ~UINT64_C(1)) == offset && !(end >> CPU_ADDRESS_BITS) &&
                     end > offset && size - end <= CHUNK_HEADER;
    return is_mapped ? size : 0;
}

/* Changes the chunk if the header before `block` says that it is its own. */
static bool try_inner_block(struct reader *reader, struct mapped_chunk *chunk, uint64_t block)
{
    uint64_t start = chunk->range.start;
    struct chunk_header header;
    reader_peek(reader, block - CHUNK_HEADER, &header, sizeof header);
    uint64_t size = mapping_size(reader, header, block - CHUNK_HEADER - start);
    if (size > block - start)
        *chunk = (struct mapped_chunk){{start, start + size}, block};
    return size > block - start;
}

/* memalign leaves the first header as it is, and puts another before the aligned block. If realloc
 * has moved the mapping, the block is aligned only to a page, but its header is still the next
 * thing that was written. */
static struct mapped_chunk find_aligned(struct reader *reader, struct mapped_chunk chunk)
{
    for (uint64_t alignment = SMALLEST_CHUNK; alignment < range_size(chunk.range); alignment *= 2) {
        uint64_t block = align_up(chunk.block, alignment);
        bool is_close = block - chunk.block < SMALLEST_CHUNK; /* before 2.43, it takes the next */
        if (try_inner_block(reader, &chunk, block) ||
            (is_close && try_inner_block(reader, &chunk, block + alignment)))
            return chunk;
    }
    struct range written, rest = {chunk.range.start + reader->page_size, chunk.range.end};
    if (range_list_take(&reader->pages.anonymous, &rest, &written))
        try_inner_block(reader, &chunk, written.start + reader->page_size);
    return chunk;
}

/* Returns the end of the chunk that starts at the page, or 0. */
static uint64_t try_page(struct search *search, uint64_t page, uint64_t limit)
{
    struct reader *reader = search->subject->reader;
    uint64_t size = mapping_size(reader, read_header(reader, page), 0);
    if (!size)
        return 0;
    struct mapped_chunk chunk =
        find_aligned(reader, (struct mapped_chunk){{page, page + size}, page + CHUNK_HEADER});
    if (chunk.range.end > limit)
        return 0;
    VEC_PUSH(&search->chunks.list, chunk);
    search->found += range_size(chunk.range);
    return chunk.range.end;
}

/* The oldest releases do not count atomically, so either count may be too low. */
static bool has_found_all(const struct search *search)
{
    return search->chunks.list.count >= search->wanted.mapped_chunks &&
           (search->found >= search->wanted.mapped_bytes || search->bytes_drift);
}

/* Without `tries_every_page`, it tries only the pages that start a resident run or follow a
 * chunk. */
static void search_range(struct search *search, struct range range, bool tries_every_page)
{
    const struct reader *reader = search->subject->reader;
    const range_list *pages = &reader->pages.anonymous;
    struct range run;
    for (struct range rest = range; range_list_take(pages, &rest, &run);) {
        uint64_t page = align_up(run.start, reader->page_size);
        while (page < run.end && !(tries_every_page && has_found_all(search)) &&
               progress_advance(search->subject->progress, 0)) {
            uint64_t end = try_page(search, page, range.end);
            page = end ? end : tries_every_page ? page + reader->page_size : run.end;
        }
        rest.start = max_u64(rest.start, min_u64(page, rest.end));
    }
}

static int compare_chunks(const void *a, const void *b)
{
    return compare_u64(((const struct mapped_chunk *)a)->block,
                       ((const struct mapped_chunk *)b)->block);
}

static void search_unclaimed(struct search *search, bool tries_every_page)
{
    range_list found = {0};
    VEC_EACH (range, &search->unclaimed)
        search_range(search, *range, tries_every_page);
    if (search->chunks.list.count)
        qsort(search->chunks.list.items, search->chunks.list.count, sizeof(struct mapped_chunk),
              compare_chunks);
    VEC_EACH (chunk, &search->chunks.list)
        range_list_add(&found, chunk->range);
    range_list_subtract(&search->unclaimed, &found);
    VEC_FREE(&found);
}

/* A program may protect some pages of a block, so mappings with any permissions count. */
static range_list find_unclaimed(const struct reader *reader, const struct arenas *arenas)
{
    range_list unclaimed = {0}, regions = {0};
    VEC_EACH (mapping, &reader->maps.mappings) {
        if (!mapping->shared && (!mapping->inode || strcmp(mapping->path, "/anon_hugepage") == 0))
            range_list_add(&unclaimed, mapping->range);
    }
    VEC_EACH (region, &arenas->regions)
        range_list_add(&regions, region->range);
    range_list_subtract(&unclaimed, &regions);
    VEC_FREE(&regions);
    return unclaimed;
}

struct mapped_chunks mapped_chunks_find(struct subject *subject, const struct arenas *arenas)
{
    struct reader *reader = subject->reader;
    struct search search = {subject, .wanted.mapped_chunks = UINT64_MAX,
                            .bytes_drift = !arenas->has_fastbins,
                            .unclaimed = find_unclaimed(reader, arenas)};
    if (arenas->parameters)
        search.wanted = parameters_read(reader, arenas->parameters);
    search_unclaimed(&search, false);
    search_unclaimed(&search, true);
    VEC_FREE(&search.unclaimed);

    search.chunks.bytes = max_u64(search.wanted.mapped_bytes, search.found);
    uint64_t missing = search.chunks.bytes - search.found;
    if (!has_found_all(&search))
        search.chunks.missing = min_u64(missing, UINT64_C(1) << CPU_ADDRESS_BITS);
    return search.chunks;
}
