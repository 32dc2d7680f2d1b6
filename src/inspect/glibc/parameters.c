#include "inspect/glibc/parameters.h"

#include "inspect/glibc/chunk.h"
#include "inspect/word_search.h"

#define DEFAULT_MMAP_MAX 65536

struct malloc_par_tail {
    int32_t n_mmaps, n_mmaps_max, max_n_mmaps, no_dyn_threshold;
    uint64_t mmapped_mem, max_mmapped_mem;
    uint64_t sbrk_base[2]; /* the second up to 2.23, where an unused counter comes first */
};

struct search {
    uint64_t heap_start;
    uint64_t found;
};

static uint64_t sbrk_base_of(const struct malloc_par_tail *tail)
{
    return tail->sbrk_base[0] ? tail->sbrk_base[0] : tail->sbrk_base[1];
}

/* From 2.35 on, one more int comes first, so the ints start in the middle of a word, and padding
 * follows them. `words` start at the word that holds the address. */
static struct malloc_par_tail tail_at(uint64_t address, const uint64_t *words)
{
    const size_t ints = offsetof(struct malloc_par_tail, mmapped_mem);
    size_t shift = address % sizeof *words;
    struct malloc_par_tail tail;
    memcpy(&tail, (const uint8_t *)words + shift, ints);
    memcpy((uint8_t *)&tail + ints, (const uint8_t *)words + ints + 2 * shift, sizeof tail - ints);
    return tail;
}

static bool try_parameters(struct search *search, uint64_t address, const uint64_t *words)
{
    struct malloc_par_tail tail = tail_at(address, words);
    if (tail.n_mmaps < 0 || tail.n_mmaps > tail.max_n_mmaps + 1L || tail.n_mmaps_max < 0 ||
        (uint32_t)tail.no_dyn_threshold > 1 ||
        (tail.mmapped_mem | tail.max_mmapped_mem) % CHUNK_HEADER ||
        !tail.max_n_mmaps != !tail.max_mmapped_mem)
        return true;
    bool has_start = sbrk_base_of(&tail) == search->heap_start;
    bool has_default = tail.n_mmaps_max == DEFAULT_MMAP_MAX;
    if ((has_start && (has_default || tail.n_mmaps_max || !search->found)) ||
        (has_default && !search->found))
        search->found = address;
    return !(has_start && has_default);
}

static bool try_word(void *context, uint64_t address, const uint64_t *words)
{
    return try_parameters(context, address, words) &&
           try_parameters(context, address + sizeof(int32_t), words);
}

uint64_t parameters_find(struct reader *reader, uint64_t main_arena, uint64_t heap_start)
{
    const struct mapping *mapping = maps_find(&reader->maps, main_arena);
    struct search search = {.heap_start = heap_start};
    if (mapping) {
        struct range range = mapping->range;
        word_search(reader, &(range_list){&range, 1, 1}, try_word, &search);
    }
    return search.found;
}

struct parameters parameters_read(struct reader *reader, uint64_t address)
{
    uint64_t words[SEARCH_WORDS];
    reader_read(reader, align_down(address, sizeof *words), words, sizeof words);
    struct malloc_par_tail tail = tail_at(address, words);
    return (struct parameters){(uint32_t)tail.n_mmaps, tail.mmapped_mem, sbrk_base_of(&tail)};
}
