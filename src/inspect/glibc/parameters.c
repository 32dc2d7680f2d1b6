#include "inspect/glibc/parameters.h"

#include "cpu.h"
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

static bool try_parameters(void *context, uint64_t address, const uint64_t *words)
{
    struct search *search = context;
    struct malloc_par_tail tail;
    memcpy(&tail, words, sizeof tail);
    if (tail.n_mmaps < 0 || tail.n_mmaps > tail.max_n_mmaps + 1L || tail.n_mmaps_max < 0 ||
        (uint32_t)tail.no_dyn_threshold > 1 ||
        (tail.mmapped_mem | tail.max_mmapped_mem) % CPU_PAGE_SIZE ||
        !tail.max_n_mmaps != !tail.max_mmapped_mem)
        return true;
    bool has_start = sbrk_base_of(&tail) == search->heap_start;
    bool has_default = tail.n_mmaps_max == DEFAULT_MMAP_MAX;
    if ((has_start && (has_default || tail.n_mmaps_max || !search->found)) ||
        (has_default && !search->found))
        search->found = address;
    return !(has_start && has_default);
}

uint64_t parameters_find(struct reader *reader, uint64_t main_arena, uint64_t heap_start)
{
    const struct mapping *mapping = maps_find(&reader->maps, main_arena);
    struct search search = {.heap_start = heap_start};
    if (mapping) {
        struct range range = mapping->range;
        word_search(reader, &(range_list){&range, 1, 1}, try_parameters, &search);
    }
    return search.found;
}

struct parameters parameters_read(struct reader *reader, uint64_t address)
{
    struct malloc_par_tail tail;
    reader_read(reader, address, &tail, sizeof tail);
    return (struct parameters){(uint32_t)tail.n_mmaps, tail.mmapped_mem, sbrk_base_of(&tail)};
}
