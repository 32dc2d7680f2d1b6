/* A cache of recent unwinds of copied stacks. Each entry records the registers and the stack words
 * that its unwind read. A new copy with the same values there gets the same frames. */
#pragma once

#include "unwind/stack.h"

#define UNWIND_CACHE_MAX_WORDS 128

/* The registers and the stack words that an unwind has read. */
struct unwind_inputs {
    uint32_t registers;                       /* a bit for each */
    size_t count;                             /* of words; it may exceed the array */
    uint32_t offsets[UNWIND_CACHE_MAX_WORDS]; /* of the words in the copy */
};

struct unwind_cache;

struct unwind_cache *unwind_cache_create(void);
void unwind_cache_destroy(struct unwind_cache *cache);

bool unwind_cache_find(const struct unwind_cache *cache, const struct unwind_request *request,
                       struct stack *stack);

/* Only for an unwind that reached the thread's entry by CFI alone, through no signal frame. */
void unwind_cache_add(struct unwind_cache *cache, const struct unwind_request *request,
                      const struct unwind_inputs *inputs, const struct stack *stack);
