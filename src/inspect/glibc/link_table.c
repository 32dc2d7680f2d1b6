#include "inspect/glibc/link_table.h"

#include "inspect/glibc/chunk.h"
#include "procfs/memory_usage.h"

#define LARGEST_FAST_CHUNK (SMALLEST_CHUNK + (FASTBINS - 1) * CHUNK_ALIGNMENT)
#define CHUNK_FIELDS (CHUNK_HEADER + sizeof(uint64_t))

/* The links of a page's chunks follow each other in the table. The low bits of each have its
 * chunk's size, in units of the alignment. */
struct page_links {
    struct chunk_bits chunks;
    size_t first;
};

static void add_chunk(struct link_table *table, uint64_t chunk, uint64_t size, uint64_t link)
{
    size_t pages = table->pages.count;
    struct page_links *page = map_insert(&table->pages, chunk_page_key(chunk));
    if (table->pages.count > pages)
        page->first = table->links.count;
    chunk_bits_add(&page->chunks, chunk);
    VEC_PUSH(&table->links, link | size / CHUNK_ALIGNMENT);
}

static void add_range(struct link_table *table, struct window *window, const struct arenas *arenas,
                      struct range range, bool links_are_protected)
{
    const uint64_t *words = window_at(window, range.start, range_size(range) + CHUNK_FIELDS, 0);
    for (uint64_t chunk = range.start; chunk < range.end; chunk += CHUNK_ALIGNMENT, words += 2) {
        uint64_t size = chunk_size(words[1]);
        uint64_t link =
            links_are_protected ? link_reveal(chunk + CHUNK_HEADER, words[2]) : words[2];
        if (size >= SMALLEST_CHUNK && size <= LARGEST_FAST_CHUNK &&
            (size | link) % CHUNK_ALIGNMENT == 0 && arenas_region_at(arenas, link))
            add_chunk(table, chunk, size, link);
    }
}

/* Either part may be about to double. */
static uint64_t memory_of(const struct link_table *table)
{
    return 2 * table->links.count * sizeof(uint64_t) +
           3 * table->pages.capacity * sizeof(struct page_links);
}

void link_table_fill(struct link_table *table, struct subject *subject, const struct arenas *arenas,
                     bool links_are_protected)
{
    struct window window = {.reader = subject->reader};
    uint64_t spare = memory_room_spare(memory_room_read(subject->reader->tid));
    table->pages = MAP_OF(struct page_links);
    VEC_EACH (region, &arenas->regions) {
        RANGE_EACH_PART (part, &subject->reader->pages.resident,
                         (struct range){region->first_chunk, region->range.end}) {
            for (uint64_t at = part.start, end; at < part.end && memory_of(table) < spare &&
                                                progress_advance(subject->progress, 0);
                 at = end) {
                end = min_u64(part.end, at + WINDOW_SIZE - CPU_SMALLEST_PAGE);
                add_range(table, &window, arenas, (struct range){at, end}, links_are_protected);
            }
        }
    }
    window_release(&window);
}

uint64_t link_table_find(const struct link_table *table, uint64_t chunk, uint64_t size)
{
    const struct page_links *page = map_find(&table->pages, chunk_page_key(chunk));
    if (!page || chunk % CHUNK_ALIGNMENT || !chunk_bits_have(&page->chunks, chunk))
        return 0;
    uint64_t entry = table->links.items[page->first + chunk_bits_count_below(&page->chunks, chunk)];
    return entry % CHUNK_ALIGNMENT == size / CHUNK_ALIGNMENT ? align_down(entry, CHUNK_ALIGNMENT)
                                                             : 0;
}

void link_table_release(struct link_table *table)
{
    map_clear(&table->pages);
    VEC_FREE(&table->links);
}
