/* Neither way to the tcaches is enough alone. An arena has a list of its tcaches only in a build
 * with statistics, and a forked child drops those of its parent's other threads. Static TLS has
 * neither explicit tcaches, nor those of a jemalloc that uses dynamic TLS. */
#include "inspect/jemalloc/thread_caches.h"

#include "base/map.h"
#include "inspect/jemalloc/cache_bins.h"

#define WORD sizeof(uint64_t)

/* The head of an arena's list lies within this many bytes of the start of the arena's base. */
#define ARENA_HEAD_SIZE (UINT64_C(32) << 10)

#define MAX_LIST_LENGTH (1 << 20)

/* The start of a cache_bin_array_descriptor_t. They form a ring. */
struct descriptor {
    uint64_t next, previous, bins;
};

struct search {
    struct subject *subject;
    const struct jemalloc_layout *layout;
    const struct base_blocks *base;
    struct map seen; /* descriptors, and the bins that were added */
    struct thread_caches found;
};

static bool is_new(struct search *search, uint64_t address)
{
    bool *is_seen = map_insert(&search->seen, address), was_seen = *is_seen;
    *is_seen = true;
    return !was_seen;
}

/* Returns the size of the bins at the address, or 0 if there are none. */
static uint64_t try_bins(struct search *search, uint64_t address)
{
    struct reader *reader = search->subject->reader;
    struct cache_bins bins;
    if (!cache_bins_read(reader, search->layout, &search->base->all, address, &bins))
        return 0;
    if (is_new(search, address)) {
        range_list_add(&search->found.memory, bins.bins);
        range_list_add(&search->found.memory, bins.stacks);
        VEC_PUSH(&search->found.hidden, bins.stacks.start);
        for (const struct range *slots = bins.filled; slots < bins.filled + bins.count; slots++) {
            for (uint64_t slot = slots->start; slot < slots->end; slot += WORD)
                VEC_PUSH(&search->found.hidden, reader_word(reader, slot));
        }
    }
    return range_size(bins.bins);
}

static bool read_descriptor(struct reader *reader, uint64_t address, struct descriptor *descriptor)
{
    return address && address % WORD == 0 &&
           reader_peek(reader, address, descriptor, sizeof *descriptor);
}

static void try_list(struct search *search, uint64_t address)
{
    struct descriptor descriptor;
    for (int i = 0; i < MAX_LIST_LENGTH && progress_advance(search->subject->progress, 0) &&
                    read_descriptor(search->subject->reader, address, &descriptor) &&
                    is_new(search, address) && try_bins(search, descriptor.bins);
         i++)
        address = descriptor.next;
}

static void search_arena(struct search *search, uint64_t start)
{
    for (uint64_t place = start; place < start + ARENA_HEAD_SIZE; place += WORD) {
        uint64_t word = reader_word(search->subject->reader, place);
        if (word && !range_list_has(&search->base->all, word))
            try_list(search, word);
    }
}

static void search_tls(struct search *search, struct range tls)
{
    RANGE_EACH_PART (part, &search->subject->reader->pages.resident, tls) {
        for (uint64_t place = align_up(part.start, WORD); place < part.end;) {
            if (place % WINDOW_SIZE == 0 && !progress_advance(search->subject->progress, 0))
                return;
            place += max_u64(try_bins(search, place), WORD);
        }
    }
}

static int by_value(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct thread_caches thread_caches_read(struct subject *subject,
                                        const struct jemalloc_layout *layout,
                                        const struct base_blocks *base)
{
    struct search search = {subject, layout, base, .seen = MAP_OF(bool)};
    reader_forget(subject->reader);
    VEC_EACH (start, &base->first) {
        if (progress_advance(subject->progress, 0))
            search_arena(&search, *start);
    }
    VEC_EACH (thread, &subject->threads) {
        if (progress_advance(subject->progress, 0))
            search_tls(&search, thread->tls);
    }
    map_clear(&search.seen);
    word_list *hidden = &search.found.hidden;
    if (hidden->count)
        qsort(hidden->items, hidden->count, sizeof *hidden->items, by_value);
    range_list_sort(&search.found.memory);
    return search.found;
}

void thread_caches_release(struct thread_caches *caches)
{
    VEC_FREE(&caches->hidden);
    VEC_FREE(&caches->memory);
}
