#include "unwind/cache.h"

#include "base/hash.h"

#define SETS 64
#define WAYS 4
#define MOST_FRAMES 64

_Static_assert(CPU_FRAME_REGISTERS <= 32, "struct reads has too few bits");

struct walk {
    struct frame_registers registers;
    size_t copy_size;
    struct reads reads;
    uint64_t words[UNWIND_CACHE_MOST_WORDS];
    size_t depth;
    struct frame frames[MOST_FRAMES];
    uint64_t sp[MOST_FRAMES];
};

struct unwind_cache {
    struct walk *walks[SETS][WAYS];
    uint8_t next_way[SETS];
};

struct unwind_cache *unwind_cache_create(void)
{
    return xzalloc(1, sizeof(struct unwind_cache));
}

void unwind_cache_destroy(struct unwind_cache *cache)
{
    for (size_t set = 0; cache && set < SETS; set++) {
        for (size_t way = 0; way < WAYS; way++)
            free(cache->walks[set][way]);
    }
    free(cache);
}

static size_t set_of(const struct capture *capture)
{
    const uint64_t *value = capture->registers->value;
    return hash_mix(value[CPU_FRAME_PC] + (value[CPU_FRAME_SP] << 16)) % SETS;
}

static uint64_t word_at(const struct capture *capture, uint32_t offset)
{
    uint64_t word;
    memcpy(&word, capture->copy + offset, sizeof word);
    return word;
}

static bool agrees(const struct walk *walk, const struct capture *capture)
{
    if (walk->copy_size != capture->copy_size)
        return false;
    for (size_t i = 0; i < CPU_FRAME_REGISTERS; i++) {
        if (walk->reads.registers >> i & 1 &&
            walk->registers.value[i] != capture->registers->value[i])
            return false;
    }
    for (size_t i = 0; i < walk->reads.count; i++) {
        if (walk->words[i] != word_at(capture, walk->reads.offsets[i]))
            return false;
    }
    return true;
}

bool unwind_cache_recall(const struct unwind_cache *cache, const struct capture *capture,
                         struct stack *stack)
{
    struct walk *const *set = cache->walks[set_of(capture)];
    for (size_t way = 0; way < WAYS; way++) {
        const struct walk *walk = set[way];
        if (!walk || !agrees(walk, capture))
            continue;
        memcpy(stack->frames, walk->frames, walk->depth * sizeof *walk->frames);
        memcpy(stack->sp, walk->sp, walk->depth * sizeof *walk->sp);
        stack->depth = stack->uninterrupted = walk->depth;
        stack->interrupted = stack->truncated = stack->left_copy = stack->left_known_code = false;
        return true;
    }
    return false;
}

void unwind_cache_keep(struct unwind_cache *cache, const struct capture *capture,
                       const struct reads *reads, const struct stack *stack)
{
    if (reads->count > UNWIND_CACHE_MOST_WORDS || stack->depth > MOST_FRAMES)
        return;
    size_t set = set_of(capture);
    struct walk **place = &cache->walks[set][cache->next_way[set]++ % WAYS];
    struct walk *walk = *place = *place ? *place : xzalloc(1, sizeof *walk);
    walk->registers = *capture->registers;
    walk->copy_size = capture->copy_size;
    walk->reads = *reads;
    walk->reads.registers |= 1U << CPU_FRAME_PC | 1U << CPU_FRAME_SP;
    for (size_t i = 0; i < reads->count; i++)
        walk->words[i] = word_at(capture, reads->offsets[i]);
    walk->depth = stack->depth;
    memcpy(walk->frames, stack->frames, stack->depth * sizeof *walk->frames);
    memcpy(walk->sp, stack->sp, stack->depth * sizeof *walk->sp);
}
