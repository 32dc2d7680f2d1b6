#include "unwind/cache.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

#define SETS 64
#define WAYS 4
#define MAX_FRAMES 64

_Static_assert(CPU_FRAME_REGISTERS <= 32, "struct unwind_inputs has too few bits");

struct walk {
    struct frame_registers registers;
    size_t copy_size;
    struct unwind_inputs inputs;
    uint64_t words[UNWIND_CACHE_MAX_WORDS];
    size_t depth;
    struct frame frames[MAX_FRAMES];
    uint64_t sp[MAX_FRAMES];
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

static size_t set_of(const struct unwind_request *request)
{
    const uint64_t *value = request->registers->value;
    return hash_mix(value[CPU_FRAME_PC] + (value[CPU_FRAME_SP] << 16)) % SETS;
}

static uint64_t word_at(const struct unwind_request *request, uint32_t offset)
{
    uint64_t word;
    memcpy(&word, request->copy + offset, sizeof word);
    return word;
}

static bool agrees(const struct walk *walk, const struct unwind_request *request)
{
    if (walk->copy_size != request->copy_size)
        return false;
    for (size_t i = 0; i < CPU_FRAME_REGISTERS; i++) {
        if (walk->inputs.registers >> i & 1 &&
            walk->registers.value[i] != request->registers->value[i])
            return false;
    }
    for (size_t i = 0; i < walk->inputs.count; i++) {
        if (walk->words[i] != word_at(request, walk->inputs.offsets[i]))
            return false;
    }
    return true;
}

bool unwind_cache_find(const struct unwind_cache *cache, const struct unwind_request *request,
                       struct stack *stack)
{
    struct walk *const *set = cache->walks[set_of(request)];
    for (size_t way = 0; way < WAYS; way++) {
        const struct walk *walk = set[way];
        if (!walk || !agrees(walk, request))
            continue;
        memcpy(stack->frames, walk->frames, walk->depth * sizeof *walk->frames);
        memcpy(stack->sp, walk->sp, walk->depth * sizeof *walk->sp);
        stack->depth = stack->uninterrupted = walk->depth;
        stack->interrupted = stack->truncated = stack->read_outside_copy = false;
        stack->thread_was_killed = stack->has_unknown_code = false;
        return true;
    }
    return false;
}

void unwind_cache_add(struct unwind_cache *cache, const struct unwind_request *request,
                      const struct unwind_inputs *inputs, const struct stack *stack)
{
    if (inputs->count > UNWIND_CACHE_MAX_WORDS || stack->depth > MAX_FRAMES)
        return;
    size_t set = set_of(request);
    struct walk **place = &cache->walks[set][cache->next_way[set]++ % WAYS];
    struct walk *walk = *place = *place ? *place : xzalloc(1, sizeof *walk);
    walk->registers = *request->registers;
    walk->copy_size = request->copy_size;
    walk->inputs = *inputs;
    walk->inputs.registers |= 1U << CPU_FRAME_PC | 1U << CPU_FRAME_SP;
    for (size_t i = 0; i < inputs->count; i++)
        walk->words[i] = word_at(request, inputs->offsets[i]);
    walk->depth = stack->depth;
    memcpy(walk->frames, stack->frames, stack->depth * sizeof *walk->frames);
    memcpy(walk->sp, stack->sp, stack->depth * sizeof *walk->sp);
}
