#include "growth/footprint.h"

#include "base/hash.h"
#include "base/page.h"
#include "cpu.h"
#include "gate/layout.h"
#include "inspect/account.h"

#define PAGES_SAMPLED 1024

/* An old kernel does not say which pages are huge, so there each that could be counts. */
static range_list list_huge_pages(const struct page_sets *pages)
{
    /* A huge page takes the place of one page of page table entries. */
    const uint64_t huge_size = page_size() * (page_size() / sizeof(uint64_t));
    range_list huge = {0};
    VEC_EACH (run, &pages->anonymous) {
        if (pages->lacks_huge_pages)
            range_list_add(&huge, (struct range){align_up(run->start, huge_size),
                                                 align_down(run->end, huge_size)});
        RANGE_EACH_PART (part, &pages->huge, *run)
            range_list_add(&huge, part);
    }
    return huge;
}

static bool is_empty(struct reader *reader, uint64_t page)
{
    static const uint8_t ZEROS[CPU_SMALLEST_PAGE];
    uint8_t bytes[CPU_SMALLEST_PAGE];
    for (uint64_t at = page; at < page + page_size(); at += sizeof bytes) {
        if (!reader->ops->read_page(reader, at, bytes) || memcmp(bytes, ZEROS, sizeof bytes) != 0)
            return false;
    }
    return true;
}

/* Each sample is a random page of its stretch, since a fixed step could match a program's stride.
 */
static void sample_huge_pages(struct footprint *footprint, struct reader *reader,
                              const struct footprint *earlier)
{
    range_list huge = list_huge_pages(&reader->pages);
    range_list_subtract(&huge, &earlier->occupied);
    uint64_t pages = range_list_overlap(&huge, (struct range){0, UINT64_MAX}) / page_size();
    uint64_t step = max_u64(pages / PAGES_SAMPLED, 1), stretch = 0, passed = 0;
    footprint->bytes_per_empty_page = step * page_size();
    VEC_EACH (run, &huge) {
        uint64_t end = passed + range_size(*run) / page_size();
        for (uint64_t index; (index = stretch * step + hash_mix(stretch) % step) < end; stretch++) {
            uint64_t page = run->start + (index - passed) * page_size();
            if (range_list_has(&footprint->occupied, page) && is_empty(reader, page))
                VEC_PUSH(&footprint->empty_pages, page);
        }
        passed = end;
    }
    VEC_FREE(&huge);
}

/* A gate's code and data lie over the start of the file that it shares. They list its islands. */
static void add_gate(range_list *ranges, struct reader *reader, const struct mapping *shared)
{
    uint64_t start = minus_u64(shared->range.start, shared->offset);
    range_list_add(ranges, (struct range){start, shared->range.end});
    struct gate_directory directory = {0};
    reader_read(reader, start, &directory, sizeof directory);
    for (size_t i = 0; directory.magic == GATE_MAGIC && i < GATE_ISLANDS; i++) {
        uint64_t island = directory.islands[i], size = align_up(GATE_SLOTS_SIZE, page_size());
        if (island)
            range_list_add(ranges, (struct range){island, island + size});
    }
    range_list_sort(ranges);
}

/* Every gate is left out too. */
static void leave_out(struct footprint *footprint, struct reader *reader,
                      const range_list *left_out)
{
    range_list all = {0};
    VEC_EACH (mapping, &footprint->maps.mappings) {
        if (account_is_our_mapping(mapping))
            add_gate(&all, reader, mapping);
    }
    range_list_unite(&all, left_out);
    footprint->counted -= (int64_t)range_list_count_common(&footprint->occupied, &all);
    range_list_subtract(&footprint->occupied, &all);
    VEC_FREE(&all);
}

bool footprint_read(struct footprint *footprint, struct reader *reader, const range_list *left_out,
                    const struct footprint *earlier)
{
    reader->skips_vast_mappings = true;
    reader_refresh(reader);
    *footprint =
        (struct footprint){reader->maps, .counted = (int64_t)reader->counted_bytes,
                           .huge_bytes = pagemap_count_huge_bytes(&reader->pages, reader->tid)};
    reader->maps = (struct maps){0};
    range_list_unite(&footprint->occupied, &reader->pages.resident);
    range_list_unite(&footprint->occupied, &reader->pages.swapped);
    leave_out(footprint, reader, left_out);

    if (earlier && footprint->huge_bytes > earlier->huge_bytes)
        sample_huge_pages(footprint, reader, earlier);
    /* A process that ends during the reading leaves only some of its pages in the sets. */
    char byte;
    reader_read(reader, 0, &byte, sizeof byte);
    return reader->counted_bytes && !reader->is_gone;
}

void footprint_release(struct footprint *footprint)
{
    maps_release(&footprint->maps);
    VEC_FREE(&footprint->occupied);
    VEC_FREE(&footprint->empty_pages);
}
