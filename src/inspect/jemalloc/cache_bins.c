#include "inspect/jemalloc/cache_bins.h"

#include "cpu.h"

#define WORD sizeof(uint64_t)
#define BIN_SIZE 24
#define MAX_STACK_SIZE 65536

/* From 5.3. The positions are the low 16 bits of addresses, and a stack grows down from `empty`. */
struct bin_5_3 {
    uint64_t head, requests;
    uint16_t low_water, full, empty;
};

/* The word before the bins points to a tcache_slow_t, which has its arena at this offset. */
#define ARENA_IN_SLOW_PART 40

/* Before 5.3. The cached pointers lie just below `end`. */
struct bin_5_2 {
    int32_t low_water, count;
    uint64_t requests, end;
};

/* The arena lies between the small and the large bins, this far in: in 5.2, and in 5.1. */
static const uint64_t ARENA_AFTER_SMALL_BINS[] = {72, 48};

_Static_assert(sizeof(struct bin_5_3) == BIN_SIZE && sizeof(struct bin_5_2) == BIN_SIZE, "");

/* False unless the stack follows the one before. */
static bool add_stack(struct cache_bins *bins, struct range filled)
{
    if (filled.start % WORD || filled.start < CPU_SMALLEST_PAGE || filled.end >> CPU_ADDRESS_BITS ||
        filled.start > filled.end || bins->count == MAX_CACHE_BINS)
        return false;
    if (bins->count == 0)
        bins->stacks.start = min_u64(filled.start, filled.end - WORD);
    else if (filled.end <= bins->stacks.end || filled.start < bins->stacks.end ||
             filled.end - bins->stacks.end > MAX_STACK_SIZE)
        return false;
    bins->stacks.end = filled.end;
    bins->filled[bins->count++] = filled;
    return true;
}

static bool read_bin_5_3(struct reader *reader, uint64_t address, struct cache_bins *bins)
{
    struct bin_5_3 bin;
    reader_peek(reader, address, &bin, sizeof bin);
    uint16_t capacity = bin.empty - bin.full, depth = bin.empty - bin.head;
    if (!bin.head || bin.empty % WORD || depth > capacity)
        return false;
    if (capacity == 0) /* the bin is disabled */
        return true;
    if (!add_stack(bins, (struct range){bin.head, bin.head + depth}))
        return false;
    if (bins->count == 1)
        bins->stacks.start = minus_u64(bins->stacks.end, capacity);
    return true;
}

static bool read_bin_5_2(struct reader *reader, uint64_t address, struct cache_bins *bins)
{
    struct bin_5_2 bin;
    reader_peek(reader, address, &bin, sizeof bin);
    return bin.low_water >= -1 && bin.count >= 0 && bin.count <= (int)(MAX_STACK_SIZE / WORD) &&
           add_stack(bins, (struct range){bin.end - (uint64_t)bin.count * WORD, bin.end});
}

/* Reads bins from the end of `bins->bins`, up to a limit or the first that makes no sense. Returns
 * how many it read. */
static unsigned read_bins(struct reader *reader, const struct jemalloc_layout *layout,
                          unsigned limit, struct cache_bins *bins)
{
    __auto_type read_bin = layout->is_5_3 ? read_bin_5_3 : read_bin_5_2;
    unsigned count = 0;
    for (; count < limit && read_bin(reader, bins->bins.end, bins); count++)
        bins->bins.end += BIN_SIZE;
    return count;
}

/* A tcache that was destroyed keeps its bins, but has no arena. */
bool cache_bins_read(struct reader *reader, const struct jemalloc_layout *layout,
                     const range_list *base_blocks, uint64_t address, struct cache_bins *bins)
{
    unsigned small = layout_small_classes(layout);
    bins->bins = (struct range){address, address};
    bins->count = 0;
    if (read_bins(reader, layout, small, bins) < small || bins->count == 0)
        return false;

    uint64_t arena = 0;
    if (layout->is_5_3) {
        arena = reader_word(reader, address - WORD) + ARENA_IN_SLOW_PART;
    } else {
        for (size_t i = 0; i < COUNT_OF(ARENA_AFTER_SMALL_BINS); i++) {
            arena = bins->bins.end + ARENA_AFTER_SMALL_BINS[i];
            if (range_list_has(base_blocks, reader_word(reader, arena)))
                break;
        }
        /* An index and a byte for each small bin follow the arena. */
        bins->bins.end = align_up(arena + WORD + sizeof(uint32_t) + small, WORD);
    }
    if (!range_list_has(base_blocks, reader_word(reader, arena)))
        return false;
    read_bins(reader, layout, MAX_CACHE_BINS, bins);
    return true;
}
