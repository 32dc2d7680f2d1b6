/* Remembers recent walks. A walk depends only on the registers and the words of the stack that it
 * reads, so a copy that agrees on those has the same frames. */
#pragma once

#include "unwind/unwinder.h"

#define UNWIND_CACHE_MOST_WORDS 128

/* What a walk over a copy has read. */
struct reads {
    uint32_t registers; /* a bit for each */
    size_t count;       /* of words; it may exceed the array */
    uint32_t offsets[UNWIND_CACHE_MOST_WORDS];
};

struct unwind_cache;

struct unwind_cache *unwind_cache_create(void);
void unwind_cache_destroy(struct unwind_cache *cache);

bool unwind_cache_recall(const struct unwind_cache *cache, const struct capture *capture,
                         struct stack *stack);

/* For a walk that went by rules alone to the thread's entry. */
void unwind_cache_keep(struct unwind_cache *cache, const struct capture *capture,
                       const struct reads *reads, const struct stack *stack);
