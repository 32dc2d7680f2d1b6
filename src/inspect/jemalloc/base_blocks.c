#include "inspect/jemalloc/base_blocks.h"

#include "inspect/jemalloc/edata.h"

#define BLOCK_ALIGNMENT (UINT64_C(2) << 20)
#define MAX_BLOCK_SIZE (UINT64_C(1) << 36)

/* The start of a base_block_t. Its edata describes the end of the block, which is still unused. */
struct header {
    uint64_t size, next;
    uint64_t bits, unused_start, unused_size;
};

/* The two fields are stored one after the other, so in a running process they may disagree by the
 * size of one allocation, of which a leaf is the largest. */
static bool is_header(const struct header *header, uint64_t address)
{
    if (header->size % BLOCK_ALIGNMENT || header->size > MAX_BLOCK_SIZE ||
        header->next % BLOCK_ALIGNMENT || header->unused_size >= header->size)
        return false;
    uint64_t end = address + header->size, unused_end = header->unused_start + header->unused_size;
    return (header->bits & EDATA_ARENA_MASK) == EDATA_ARENA_MASK &&
           header->unused_start >= address + sizeof *header && header->unused_start <= end &&
           max_u64(end, unused_end) - min_u64(end, unused_end) <= BLOCK_ALIGNMENT;
}

void base_blocks_find(struct subject *subject, struct base_blocks *blocks)
{
    VEC_EACH (run, &subject->reader->pages.anonymous) {
        for (uint64_t address = align_up(run->start, BLOCK_ALIGNMENT);
             address < run->end && progress_advance(subject->progress, 0);
             address += BLOCK_ALIGNMENT) {
            struct header header;
            if (!reader_peek(subject->reader, address, &header, sizeof header) ||
                !is_header(&header, address))
                continue;
            range_list_add(&blocks->all, (struct range){address, address + header.size});
            if (!header.next)
                VEC_PUSH(&blocks->first, address);
        }
    }
}

/* The address of an extent is that of its first block, but does not hold that block. Each edata has
 * one, and from 5.3 the bins of free extents keep stale ones, which are aligned to a page. */
static bool may_be_extent_address(uint64_t place, uint64_t word, uint64_t page_size)
{
    return align_down(word, page_size) == word ||
           place % EDATA_ALIGNMENT == offsetof(struct edata, address);
}

static void read_pointers(struct subject *subject, struct window *window, struct range part,
                          uint64_t page_size, const range_list *areas, word_list *pointers)
{
    for (uint64_t place = part.start; place < part.end; place += sizeof(uint64_t)) {
        if (place % WINDOW_SIZE == 0 && !progress_advance(subject->progress, 0))
            return;
        uint64_t word = *(const uint64_t *)window_at(window, place, sizeof word, part.end);
        if (word % sizeof word == 0 && !may_be_extent_address(place, word, page_size) &&
            range_list_has(areas, word))
            VEC_PUSH(pointers, word);
    }
}

void base_blocks_read_pointers(struct subject *subject, const range_list *metadata,
                               uint64_t page_size, const range_list *areas, word_list *pointers)
{
    struct window window = {.reader = subject->reader};
    VEC_EACH (range, metadata) {
        RANGE_EACH_PART (part, &subject->reader->pages.resident, *range)
            read_pointers(subject, &window, part, page_size, areas, pointers);
    }
    window_release(&window);
}

void base_blocks_release(struct base_blocks *blocks)
{
    VEC_FREE(&blocks->all);
    VEC_FREE(&blocks->first);
}
