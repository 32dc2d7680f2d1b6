#include "inspect/glibc/cached_chunks.h"

#include "inspect/glibc/link_table.h"

#define SMALL_BINS 64
#define MOST_BINS 76
/* A thread that takes the chunk that we are at sends us astray, and we start over. */
#define TRIES 6
/* A read at a random address takes as long as reading so many bytes in order. */
#define RANDOM_READ_COST (UINT64_C(16) << 10)
/* A list is tried with and without safe-linking for at most so many links. */
#define MOST_TRIED_LINKS 4096

/* `struct tcache_perthread_struct` is a block, with a count and a list for each size. */
struct tcache_layout {
    uint64_t chunk_size;
    unsigned count_size, bins;
    bool counts_free_slots;
};

static const struct tcache_layout TCACHE_LAYOUTS[] = {
    {0x250, 1, SMALL_BINS, false}, /* from 2.26 on */
    {0x290, 2, SMALL_BINS, false}, /* from 2.30 on */
    {0x300, 2, MOST_BINS, true},   /* from 2.42 on */
};

struct free_list {
    uint64_t head_at;
    uint64_t chunk_size; /* 0 in a bin of large chunks, whose sizes differ */
    bool is_tcache;      /* its links point to blocks, and those of a fastbin to chunks */
};

struct finder {
    struct subject *subject;
    const struct arenas *arenas;
    struct cached_chunks *cached;
    int64_t protection; /* the lists that speak for safe-linking, less those against it */
    struct link_table table;
    uint64_t jumps_to_table; /* how many more steps to another page are taken before it is filled */
};

/* From 2.43 on, a bin of large chunks may hold mapped ones. */
static bool is_mapped_chunk(const struct finder *finder, uint64_t chunk)
{
    return !finder->arenas->has_fastbins && chunk % CHUNK_ALIGNMENT == 0 &&
           reader_word(finder->subject->reader, chunk + sizeof chunk) % CHUNK_ALIGNMENT ==
               IS_MMAPPED;
}

static bool is_chunk_of(const struct finder *finder, uint64_t chunk, uint64_t size)
{
    if (chunk % CHUNK_ALIGNMENT || !arenas_region_at(finder->arenas, chunk))
        return !size && is_mapped_chunk(finder, chunk);
    uint64_t found = chunk_size(reader_word(finder->subject->reader, chunk + sizeof found));
    return size ? found == size
                : found > SMALL_BINS * CHUNK_ALIGNMENT && found % CHUNK_ALIGNMENT == 0;
}

static uint64_t chunk_of_link(struct free_list list, uint64_t link)
{
    return link - (list.is_tcache ? CHUNK_HEADER : 0);
}

static uint64_t link_in(const struct finder *finder, uint64_t chunk, bool is_protected)
{
    uint64_t block = chunk + CHUNK_HEADER, stored = reader_word(finder->subject->reader, block);
    return is_protected ? link_reveal(block, stored) : stored;
}

/* One way to read a list. A cycle is found by comparing with a link that is saved at every power of
 * two. */
struct reading {
    bool is_protected, is_broken;
    uint64_t link, saved, steps;
};

static void advance(const struct finder *finder, struct free_list list, struct reading *reading)
{
    if (!reading->link)
        return;
    reading->steps++;
    if (!(reading->steps & (reading->steps - 1)))
        reading->saved = reading->link;
    uint64_t link = link_in(finder, chunk_of_link(list, reading->link), reading->is_protected);
    reading->link = link;
    reading->is_broken = link == reading->saved ||
                         (link && !is_chunk_of(finder, chunk_of_link(list, link), list.chunk_size));
}

/* 1 if the list speaks for safe-linking, -1 if against it, or 0. In a heap at a low address, many
 * links in a row can lead to chunks of the right size both as stored and revealed. So both readings
 * go on until one breaks. If both end, the protected one is right: its last word equals its own
 * page number, which is no coincidence, whereas a zero may be one. */
static int vote_on_protection(const struct finder *finder, struct free_list list)
{
    uint64_t head = reader_word(finder->subject->reader, list.head_at);
    if (!head || !is_chunk_of(finder, chunk_of_link(list, head), list.chunk_size))
        return 0;
    struct reading revealed = {.is_protected = true, .link = head}, stored = {.link = head};
    while (revealed.link && !revealed.is_broken && !stored.is_broken &&
           revealed.steps < MOST_TRIED_LINKS) {
        advance(finder, list, &revealed);
        advance(finder, list, &stored);
    }
    return revealed.is_broken ? stored.is_broken - 1 : 1;
}

static uint64_t read_link(struct finder *finder, uint64_t chunk)
{
    bool is_protected = finder->protection > 0;
    uint64_t link = link_in(finder, chunk, is_protected);
    if (link && chunk_page_key(link) != chunk_page_key(chunk) && --finder->jumps_to_table == 0)
        link_table_fill(&finder->table, finder->subject, finder->arenas, is_protected);
    return link;
}

/* Adds the chunks, and returns the link at which the list is broken, or 0. A cycle is found by
 * comparing with a link that is saved at every power of two. */
static uint64_t follow(struct finder *finder, struct free_list list)
{
    finder->protection += vote_on_protection(finder, list);
    uint64_t link = reader_word(finder->subject->reader, list.head_at), saved = 0;
    for (size_t count = 1; link; count++) {
        uint64_t chunk = chunk_of_link(list, link);
        uint64_t next =
            list.is_tcache ? 0 : link_table_find(&finder->table, chunk, list.chunk_size);
        if (link == saved || (!next && !is_chunk_of(finder, chunk, list.chunk_size)) ||
            (count % 1024 == 0 && !progress_advance(finder->subject->progress, 0)))
            break;
        struct cached_page *page = map_insert(&finder->cached->pages, chunk_page_key(chunk));
        chunk_bits_add(list.is_tcache ? &page->in_tcache : &page->in_fastbin, chunk);
        if (!(count & (count - 1)))
            saved = link;
        link = next ? next : read_link(finder, chunk);
    }
    return link;
}

/* A list that breaks at the same link each time is corrupt, and not merely in use. */
static void add_list(struct finder *finder, struct free_list list)
{
    uint64_t first_break = follow(finder, list), last_break = first_break;
    bool is_corrupt = first_break != 0;
    for (int try = 1; last_break && try < TRIES; try++) {
        reader_forget(finder->subject->reader);
        last_break = follow(finder, list);
        is_corrupt &= last_break == first_break;
    }
    finder->cached->lost += is_corrupt ? max_u64(list.chunk_size, SMALLEST_CHUNK) : 0;
}

static uint64_t size_of_bin(unsigned bin)
{
    return bin < SMALL_BINS ? SMALLEST_CHUNK + (uint64_t)bin * CHUNK_ALIGNMENT : 0;
}

static uint64_t lists_of(uint64_t tcache, const struct tcache_layout *layout)
{
    return tcache + (uint64_t)layout->count_size * layout->bins;
}

/* Its thread may be changing one bin, so one may disagree with its count. A few more may be torn or
 * corrupt, if most are sound. */
static bool is_tcache(const struct finder *finder, uint64_t block,
                      const struct tcache_layout *layout)
{
    struct reader *reader = finder->subject->reader;
    uint8_t counts[2 * MOST_BINS];
    uint64_t heads[MOST_BINS];
    unsigned disagreements = 0, sound = 0, unsound = 0;
    reader_peek(reader, block, counts, (size_t)layout->count_size * layout->bins);
    reader_peek(reader, lists_of(block, layout), heads, layout->bins * sizeof *heads);
    for (unsigned bin = 0; bin < layout->bins; bin++) {
        uint16_t count = 0;
        memcpy(&count, &counts[bin * layout->count_size], layout->count_size);
        if (heads[bin] && is_chunk_of(finder, heads[bin] - CHUNK_HEADER, size_of_bin(bin)))
            sound++;
        else
            unsound += heads[bin] != 0;
        disagreements += !layout->counts_free_slots && !count != !heads[bin];
    }
    return unsound <= sound / 4 && disagreements <= 1 + sound / 4;
}

static void try_tcache(struct finder *finder, uint64_t block)
{
    if (block % CHUNK_ALIGNMENT || !arenas_region_at(finder->arenas, block))
        return;
    uint64_t size = chunk_size(reader_word(finder->subject->reader, block - sizeof size));
    for (const struct tcache_layout *layout = TCACHE_LAYOUTS;
         layout < TCACHE_LAYOUTS + COUNT_OF(TCACHE_LAYOUTS); layout++) {
        /* A chunk is not split if less than the smallest one would remain. */
        if (size - layout->chunk_size >= SMALLEST_CHUNK || !is_tcache(finder, block, layout))
            continue;
        VEC_PUSH(&finder->cached->tcaches, block);
        for (unsigned bin = 0; bin < layout->bins; bin++)
            add_list(finder, (struct free_list){lists_of(block, layout) + bin * sizeof(uint64_t),
                                                size_of_bin(bin), .is_tcache = true});
    }
}

/* Where TLS lies above the thread pointer, its end may be unknown; and in a static program the heap
 * follows that of the main thread. */
static struct range tls_before_heap(const struct arenas *arenas, const struct thread_block *thread)
{
    struct range tls = thread->tls;
    VEC_EACH (region, &arenas->regions) {
        if (region->range.start > thread->pointer)
            return (struct range){tls.start, min_u64(tls.end, region->range.start)};
    }
    return tls;
}

/* The threads that a fork left behind have ended without emptying their caches. */
static void add_tcaches(struct finder *finder)
{
    struct subject *subject = finder->subject;
    struct window window = {.reader = subject->reader};
    bool knows_threads = false;
    VEC_EACH (thread, &subject->threads) {
        knows_threads |= thread->pointer != 0;
        reader_forget(subject->reader);
        RANGE_EACH_PART (part, &subject->reader->pages.resident,
                         tls_before_heap(finder->arenas, thread)) {
            for (uint64_t at = part.start; at < part.end; at += sizeof at)
                try_tcache(finder, *(const uint64_t *)window_at(&window, at, sizeof at, part.end));
        }
        if (!progress_advance(subject->progress, 0))
            break;
    }
    window_release(&window);
    VEC_EACH (region, &finder->arenas->regions) { /* the main thread's cache is its first block */
        if (region->is_main && !knows_threads)
            try_tcache(finder, region->first_chunk + CHUNK_HEADER);
    }
}

static uint64_t count_heap_bytes(const struct reader *reader, const struct arenas *arenas)
{
    uint64_t bytes = 0;
    VEC_EACH (region, &arenas->regions)
        bytes += range_list_overlap(&reader->pages.resident, region->range);
    return bytes;
}

void cached_chunks_find(struct subject *subject, const struct arenas *arenas,
                        struct cached_chunks *cached)
{
    struct finder finder = {subject, arenas, cached,
                            .jumps_to_table = 1000 + count_heap_bytes(subject->reader, arenas) /
                                                         RANDOM_READ_COST};
    *cached = (struct cached_chunks){.pages = MAP_OF(struct cached_page)};
    VEC_EACH (arena, &arenas->list) {
        for (unsigned bin = 0; arenas->has_fastbins && bin < FASTBINS; bin++)
            add_list(&finder,
                     (struct free_list){arena->top_at - (FASTBINS - bin) * sizeof(uint64_t),
                                        size_of_bin(bin), .is_tcache = false});
    }
    link_table_release(&finder.table);
    finder.jumps_to_table = UINT64_MAX;
    add_tcaches(&finder);
}

void cached_chunks_release(struct cached_chunks *cached)
{
    map_clear(&cached->pages);
    VEC_FREE(&cached->tcaches);
}
