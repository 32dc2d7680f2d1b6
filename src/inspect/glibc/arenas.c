/* An arena (`struct malloc_state`) ends with 127 bins, a bitmap, and a link in the ring of arenas.
 * The last bin is never used, so both its words point to 16 bytes before themselves. */
#include "inspect/glibc/arenas.h"

#include "base/hash.h"
#include "inspect/glibc/chunk.h"
#include "inspect/glibc/parameters.h"
#include "inspect/word_search.h"

/* Offsets from the pointer to the top chunk, which are the same in every release. */
#define LAST_BIN 2032
#define NEXT_ARENA 2064
#define AFTER_LINKS 2080
#define STATE_END 2104

#define NONCONTIGUOUS 2
#define MOST_ARENAS 65536
#define MOST_HEAPS (1 << 20)

/* Where an arena has that pointer: from 2.43 on, which has no fastbins; up to 2.26; and between. */
static const uint64_t TOP_OFFSETS[] = {8, 88, 96};

/* With the tunable for huge pages, a heap is four of those. They have from 64 KiB to 1 GiB. */
#define SMALLEST_HEAP (UINT64_C(256) << 10)
#define LARGEST_HEAP (UINT64_C(4) << 30)

struct heap_info {
    uint64_t arena, previous, size;
};

struct main_arena {
    uint64_t address, top_offset;
};

struct search {
    struct reader *reader;
    struct main_arena best;
    uint64_t best_size;
};

/* Before 2.23 no count of threads stands between the links and this. */
static uint64_t system_mem(struct reader *reader, uint64_t top_at, uint64_t top_offset)
{
    uint64_t words[2];
    reader_peek(reader, top_at + AFTER_LINKS, words, sizeof words);
    return top_offset == 88 && words[0] >= CPU_SMALLEST_PAGE ? words[0] : words[1];
}

static bool heads_heap(struct reader *reader, uint64_t arena)
{
    uint64_t offset = arena % CPU_SMALLEST_PAGE;
    return (offset == 32 || offset == 48) && reader_word(reader, arena - offset) == arena;
}

static bool ring_closes(struct reader *reader, struct main_arena main)
{
    uint64_t arena = main.address;
    for (size_t count = 0; count < MOST_ARENAS; count++) {
        arena = reader_word(reader, arena + main.top_offset + NEXT_ARENA);
        if (arena == main.address || !heads_heap(reader, arena))
            break;
    }
    return arena == main.address;
}

/* dlmopen() can load a second C library, with a heap of its own. The larger heap is taken. */
static bool try_last_bin(void *context, uint64_t address, const uint64_t *words)
{
    struct search *search = context;
    if (words[0] != address - CHUNK_HEADER || words[1] != words[0])
        return true;
    for (size_t i = 0; i < COUNT_OF(TOP_OFFSETS); i++) {
        struct main_arena main = {address - LAST_BIN - TOP_OFFSETS[i], TOP_OFFSETS[i]};
        if (!ring_closes(search->reader, main))
            continue;
        uint64_t size = system_mem(search->reader, address - LAST_BIN, main.top_offset);
        if (!search->best.address || size > search->best_size)
            *search = (struct search){search->reader, main, size};
    }
    return true;
}

static uint64_t hash_arena(struct reader *reader, uint64_t address, uint64_t top_at)
{
    uint8_t bytes[96 + STATE_END];
    size_t size = top_at - address + STATE_END;
    reader_read(reader, address, bytes, size);
    return hash_bytes(bytes, size);
}

struct range arena_top(struct reader *reader, const struct arena *arena)
{
    struct range top;
    /* The top chunk moves with each block that is cut from it, but its end stays at a page's. */
    for (int tries = 0; tries < 8; tries++) {
        uint64_t size;
        reader_read(reader, arena->top_at, &top.start, sizeof top.start);
        reader_read(reader, top.start + sizeof size, &size, sizeof size);
        top.end = top.start + chunk_size(size);
        if (top.end > top.start && top.end % reader->page_size == 0)
            break;
    }
    return top;
}

static bool is_mapped_for_heap(const struct reader *reader, uint64_t address)
{
    const struct mapping *mapping = maps_find(&reader->maps, address);
    return mapping && mapping->writable;
}

static uint64_t find_last_heap(struct reader *reader, const struct arena *arena)
{
    uint64_t top = reader_word(reader, arena->top_at);
    for (uint64_t size = SMALLEST_HEAP; size <= LARGEST_HEAP; size *= 2) {
        uint64_t heap = align_down(top, size);
        if (reader_word(reader, heap) == arena->address)
            return heap;
    }
    return align_down(arena->address, reader->page_size);
}

/* The arena itself lies in its first heap. Returns the heaps' bytes. */
static uint64_t add_heaps(struct reader *reader, struct arenas *arenas, struct arena arena)
{
    uint64_t first = align_down(arena.address, reader->page_size), total = 0;
    uint64_t heap = find_last_heap(reader, &arena), count = 0, saved = 0;
    for (struct heap_info info; heap && arenas->regions.count < MOST_HEAPS; heap = info.previous) {
        reader_peek(reader, heap, &info, sizeof info);
        if (info.arena != arena.address || heap % reader->page_size ||
            info.size % reader->page_size || !info.size || info.size > LARGEST_HEAP)
            break;
        uint64_t state_size = arena.top_at - arena.address + STATE_END;
        if (reader_word(reader, arena.top_at + AFTER_LINKS) >= CPU_SMALLEST_PAGE &&
            state_size % 16 == 0)
            state_size -= sizeof(uint64_t); /* it has no count of threads */
        uint64_t start = heap + arena.address - first + (heap == first ? state_size : 0);
        VEC_PUSH(
            &arenas->regions,
            {{heap, heap + info.size}, align_up(start, CHUNK_ALIGNMENT), arena, .is_main = false});
        total += info.size;
        count++;
        saved = count & (count - 1) ? saved : heap; /* to find a cycle */
        if (heap == first || info.previous == saved)
            break;
    }
    return total;
}

/* Follows chunks from a page's start to a fence or the top chunk. Returns their end, or 0. */
static uint64_t find_run_end(struct subject *subject, uint64_t at, struct range top)
{
    struct chunk_header header;
    reader_peek(subject->reader, at, &header, sizeof header);
    if (header.prev_size || header.size_and_flags % CHUNK_ALIGNMENT != PREV_INUSE)
        return 0;
    for (size_t count = 1; at != top.start; count++) {
        uint64_t word = reader_word(subject->reader, at + sizeof word), size = chunk_size(word);
        if (size == CHUNK_HEADER && count > 1) { /* what was left of the top may be a third fence */
            uint64_t end = align_up(at, subject->reader->page_size);
            return end - at == 2 * size || end - at == 3 * size ? end : 0;
        }
        if (size < SMALLEST_CHUNK || word % CHUNK_ALIGNMENT > PREV_INUSE ||
            size >> CPU_ADDRESS_BITS ||
            (count % 1024 == 0 && !progress_advance(subject->progress, 0)))
            return 0;
        at += size;
    }
    return top.end;
}

static bool is_scattered(struct reader *reader, uint64_t main_arena)
{
    return reader_word(reader, main_arena) >> 32 & NONCONTIGUOUS;
}

/* Once sbrk has failed, the main arena takes its memory with mmap, and keeps no list of that. So
 * it is sought outside the other regions, which must be sorted. Returns its bytes. */
static uint64_t add_scattered_regions(struct subject *subject, struct arenas *arenas)
{
    struct arena main = arenas->list.items[0];
    struct range top = arena_top(subject->reader, &main);
    VEC(struct region) found = {0};
    uint64_t page_size = subject->reader->page_size, total = 0, at = 0;
    VEC_EACH (run, &subject->reader->pages.anonymous) {
        at = max_u64(at, run->start);
        while (at < run->end && progress_advance(subject->progress, 0)) {
            const struct region *other = arenas_region_at(arenas, at);
            uint64_t end = other ? other->range.end : find_run_end(subject, at, top);
            if (!other && end > at) {
                VEC_PUSH(&found, {{at, end}, at, main, .is_main = true});
                total += end - at;
            }
            at = max_u64(align_up(end, page_size), at + page_size);
        }
    }
    VEC_EACH (region, &found)
        VEC_PUSH(&arenas->regions, *region);
    VEC_FREE(&found);
    return total;
}

/* A core file does not name the mappings. */
static bool is_from_sbrk(const struct reader *reader, uint64_t start)
{
    return start % reader->page_size ||
           strcmp(maps_find(&reader->maps, start)->path, "[heap]") == 0;
}

/* Where the memory that came from sbrk ends, if the top chunk does not tell. */
static uint64_t find_break(const struct reader *reader, uint64_t start)
{
    const struct mapping *mapping = maps_find(&reader->maps, start);
    const struct mapping *last = &reader->maps.mappings.items[reader->maps.mappings.count - 1];
    while (mapping < last && mapping[1].range.start == mapping->range.end && mapping[1].writable &&
           strcmp(mapping[1].path, mapping->path) == 0)
        mapping++;
    return mapping->range.end;
}

static uint64_t add_main_region(struct subject *subject, struct arenas *arenas, uint64_t size)
{
    struct reader *reader = subject->reader;
    struct arena main = arenas->list.items[0];
    struct range top = arena_top(reader, &main);
    uint64_t start = top.end - size;
    arenas->parameters = parameters_find(reader, main.address, start);
    if (!size)
        return 0;
    if (arenas->parameters)
        start = parameters_read(reader, arenas->parameters).sbrk_base;
    bool is_contiguous = !is_scattered(reader, main.address);
    if (!is_mapped_for_heap(reader, start) || !(is_contiguous || is_from_sbrk(reader, start)))
        return 0;
    bool top_tells = is_contiguous && top.start >= start && top.end > top.start &&
                     top.end % reader->page_size == 0 && top.end - start <= 2 * size;
    uint64_t end = top_tells ? top.end : min_u64(find_break(reader, start), start + size);
    VEC_PUSH(&arenas->regions, {{start, end}, align_up(start, CHUNK_ALIGNMENT), main, true});
    return end - start;
}

static int compare_regions(const void *a, const void *b)
{
    return compare_u64(((const struct region *)a)->range.start,
                       ((const struct region *)b)->range.start);
}

static void sort_regions(struct arenas *arenas)
{
    size_t kept = 0;
    if (arenas->regions.count)
        qsort(arenas->regions.items, arenas->regions.count, sizeof(struct region), compare_regions);
    VEC_EACH (region, &arenas->regions) {
        if (region->range.end > region->range.start && !(region->range.end >> CPU_ADDRESS_BITS) &&
            (!kept || region->range.start >= arenas->regions.items[kept - 1].range.end))
            arenas->regions.items[kept++] = *region;
        else
            arenas->missing += CPU_SMALLEST_PAGE;
    }
    arenas->regions.count = kept;
}

bool arenas_find(struct subject *subject, struct arenas *arenas)
{
    struct reader *reader = subject->reader;
    struct search search = {.reader = reader};
    word_search(reader, &subject->module_data, try_last_bin, &search);
    struct main_arena main = search.best;
    *arenas = (struct arenas){
        .main_state = {main.address, main.address + main.top_offset + STATE_END},
        .has_fastbins = main.top_offset > FASTBINS * sizeof(uint64_t),
    };
    if (!main.address)
        return false;

    uint64_t address = main.address;
    do {
        uint64_t top_at = address + main.top_offset;
        uint64_t size = system_mem(reader, top_at, main.top_offset);
        struct arena arena = {address, top_at, hash_arena(reader, address, top_at)};
        VEC_PUSH(&arenas->list, arena);
        arenas->is_locked |= (uint32_t)reader_word(reader, address) != 0;
        uint64_t found = address == main.address ? add_main_region(subject, arenas, size)
                                                 : add_heaps(reader, arenas, arena);
        arenas->missing += min_u64(minus_u64(size, found), UINT64_C(1) << CPU_ADDRESS_BITS);
        address = reader_word(reader, top_at + NEXT_ARENA);
    } while (heads_heap(reader, address) && arenas->list.count < MOST_ARENAS);
    sort_regions(arenas);
    if (is_scattered(reader, main.address)) {
        arenas->missing = minus_u64(arenas->missing, add_scattered_regions(subject, arenas));
        sort_regions(arenas);
    }
    return true;
}

void arenas_release(struct arenas *arenas)
{
    VEC_FREE(&arenas->list);
    VEC_FREE(&arenas->regions);
}

bool arenas_have_changed(struct reader *reader, const struct arenas *arenas)
{
    VEC_EACH (arena, &arenas->list) {
        if (hash_arena(reader, arena->address, arena->top_at) != arena->version)
            return true;
    }
    return false;
}

static int compare_with_region(const void *address, const void *region)
{
    struct range range = ((const struct region *)region)->range;
    uint64_t wanted = *(const uint64_t *)address;
    return range_has(range, wanted) ? 0 : compare_u64(wanted, range.start);
}

const struct region *arenas_region_at(const struct arenas *arenas, uint64_t address)
{
    if (!arenas->regions.count)
        return NULL;
    return bsearch(&address, arenas->regions.items, arenas->regions.count, sizeof(struct region),
                   compare_with_region);
}
