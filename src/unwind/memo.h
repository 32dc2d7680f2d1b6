/* Remembers recent walks. A walk depends only on the registers and the words of the stack that it
 * reads, so a copy that agrees on those has the same frames. */
#pragma once

#include "unwind/unwinder.h"

#define MEMO_MOST_WORDS 128

/* What a walk over a copy has read. */
struct reads {
    uint32_t registers; /* a bit for each */
    size_t count;       /* of words; it may exceed the array */
    uint32_t offsets[MEMO_MOST_WORDS];
};

struct memo;

struct memo *memo_create(void);
void memo_destroy(struct memo *memo);

bool memo_recall(const struct memo *memo, const struct capture *capture, struct stack *stack);

/* For a walk that went by rules alone to the thread's entry. */
void memo_keep(struct memo *memo, const struct capture *capture, const struct reads *reads,
               const struct stack *stack);
