/* Decides which pointers between blocks are weak. malloc does not clear what it hands out, so a
 * block has leftovers wherever the program has not written. Real pointers can look like any
 * leftover, and a weak one can make a false leak. So a suspect is weakened only if nothing speaks
 * for it. */
#pragma once

#include "inspect/graph/graph.h"
#include "inspect/graph/string_members.h"
#include "target/reader.h"

/* How a pointer lies to a string that its block starts with. */
enum text_place {
    NO_TEXT,
    AFTER_TEXT, /* the block is larger than the string needs */
    OVER_TEXT,  /* the string ends in this word, and has overwritten the start of what was there */
    IN_PADDING, /* it is in the bytes by which the allocator would have rounded the string up */
};

struct edge {
    uint64_t value, offset; /* the offset is in the source */
    block_id source, target;
    enum text_place text_place;
    uint16_t string_place; /* from string_members_add() */
};

struct suspects;

struct suspects *suspects_create(struct graph *graph, const struct string_members *strings);

/* `head` has the first KIND_HEAD_BYTES of the block. */
enum text_place suspects_text_place(const uint64_t *head, uint64_t size, uint64_t offset,
                                    uint64_t value);

/* Adds the edge to the graph, unless it is plainly a number. */
void suspects_add_edge(struct suspects *suspects, const struct edge *edge);

/* Weakens the edges that are still suspect now that all are known, and destroys `suspects`. */
void suspects_finish(struct suspects *suspects, struct reader *reader, const struct census *census);
