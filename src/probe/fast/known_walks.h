/* The tracer's side of gate/walks.h: it publishes the unwinds that recur, and keeps their frames.
 */
#pragma once

#include "gate/walks.h"
#include "heap/heap.h"
#include "unwind/stack.h"

struct known_walk {
    struct stack_trace stack; /* it owns the frames */
    uint64_t sp;              /* of the call */
    bool is_nested;           /* the call came from a hooked function, and has no frames */
    struct row_memo rows;
};

/* All zeros but for `published` is an empty one. */
struct known_walks {
    struct gate_walks *published;
    VEC(struct known_walk) all; /* by their numbers less one */
    uint32_t last_step;
    size_t frames;
    bool has_roots;
    bool is_full;
    uint32_t *sightings; /* hashes of the recent unwinds that are not published */
};

/* NULL if no walk has that number. The result lasts until the walks are next changed. */
static inline struct known_walk *known_walks_find(const struct known_walks *walks, uint32_t number)
{
    return number - 1 < walks->all.count ? &walks->all.items[number - 1] : NULL;
}

/* Publishes the unwind that gave `stack`, if it can be repeated and was seen before. Most stacks of
 * an interpreter never come again, and would only fill the table. */
void known_walks_learn(struct known_walks *walks, enum walk_kind kind, const struct stack *stack,
                       bool is_nested);

/* No call matches the present walks from now on. Their numbers stay valid. */
void known_walks_withdraw(struct known_walks *walks);

/* Frees the withdrawn walks. Their numbers are used again, so no record may still have one. */
void known_walks_clear(struct known_walks *walks);
