#include "target/reader.h"

#include "cpu.h"

#define CACHED_PAGES 512

/* Direct-mapped. A slot is valid only in the generation in which it was filled. It holds the
 * smallest page that a kernel may have, since copying a larger one would slow scattered reads. */
struct page_cache {
    uint64_t generation;
    struct {
        uint64_t address, generation;
        bool is_resident;
    } slots[CACHED_PAGES];
    uint8_t pages[CACHED_PAGES][CPU_SMALLEST_PAGE];
};

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    maps_release(&reader->maps);
    page_sets_release(&reader->pages);
    free(reader->cache);
    reader->ops->destroy(reader);
}

void reader_forget(struct reader *reader)
{
    if (reader->cache)
        reader->cache->generation++;
}

void reader_refresh(struct reader *reader)
{
    reader_forget(reader);
    if (reader->ops->refresh)
        reader->ops->refresh(reader);
}

void reader_read(struct reader *reader, uint64_t address, void *bytes, size_t size)
{
    if (address >> CPU_ADDRESS_BITS)
        memset(bytes, 0, size);
    else
        reader->ops->read(reader, address, bytes, size);
}

/* NULL if the page is not resident. */
static const uint8_t *cached_page(struct reader *reader, uint64_t address)
{
    if (!reader->cache) {
        reader->cache = xzalloc(1, sizeof *reader->cache);
        reader->cache->generation = 1;
    }
    struct page_cache *cache = reader->cache;
    size_t index = address / CPU_SMALLEST_PAGE % CACHED_PAGES;
    __auto_type slot = &cache->slots[index];
    if (slot->address != address || slot->generation != cache->generation) {
        slot->address = address;
        slot->generation = cache->generation;
        slot->is_resident = range_list_has(&reader->pages.resident, address) &&
                            reader->ops->read_page(reader, address, cache->pages[index]);
    }
    return slot->is_resident ? cache->pages[index] : NULL;
}

bool reader_peek(struct reader *reader, uint64_t address, void *bytes, size_t size)
{
    bool is_whole = true;
    for (size_t done = 0, length; done < size; done += length) {
        size_t offset = (address + done) % CPU_SMALLEST_PAGE;
        const uint8_t *page = cached_page(reader, address + done - offset);
        length = min_u64(size - done, CPU_SMALLEST_PAGE - offset);
        if (page)
            memcpy((uint8_t *)bytes + done, page + offset, length);
        else
            memset((uint8_t *)bytes + done, 0, length);
        is_whole &= page != NULL;
    }
    return is_whole;
}

uint64_t reader_word(struct reader *reader, uint64_t address)
{
    uint64_t word;
    reader_peek(reader, address, &word, sizeof word);
    return word;
}

const void *window_fill(struct window *window, uint64_t address, size_t size, uint64_t end)
{
    if (!window->bytes)
        window->bytes = xreallocarray(NULL, WINDOW_SIZE, 1);
    size = max_u64(size, min_u64(minus_u64(end, address), WINDOW_SIZE));
    reader_read(window->reader, address, window->bytes, size);
    window->held = (struct range){address, address + size};
    return window->bytes;
}

void window_release(struct window *window)
{
    free(window->bytes);
    *window = (struct window){.reader = window->reader};
}
