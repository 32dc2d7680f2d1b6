/* The mappings of one address space, as pieces that split, move and replace each other. */
#pragma once

#include "base/vec.h"
#include "heap/mapping_call.h"

/* What the table's user knows of a piece. Its parts keep that when it is split or moved. */
struct piece_tag {
    uint64_t owner;
    uint64_t time;
    uint64_t moved_by;        /* the table adds to it, modulo 2^64, as mremap moves the piece */
    uint32_t stratum, weight; /* as in struct mapping_call */
};

struct piece {
    struct range range;
    struct piece_tag tag;
};

typedef VEC(struct piece) piece_list;

/* Is told of each part of a piece that is unmapped or replaced. */
typedef void piece_visitor(void *context, struct piece piece);

struct range_table;

/* `on_drop` may be NULL. */
struct range_table *range_table_create(piece_visitor *on_drop, void *context);
void range_table_destroy(struct range_table *table);

/* Forgets every piece, and tells nobody. */
void range_table_clear(struct range_table *table);

bool range_table_is_empty(const struct range_table *table);

/* Whether a further piece would take more memory than the table may have. */
bool range_table_is_full(const struct range_table *table);

/* The part of `call->new` that the call added, as against what it moved there. */
struct range range_table_added_by(const struct mapping_call *call);

/* What the call added gets the tag `added`. What it moved keeps its tags, and gets `unknown` where
 * it had none. Either may be NULL for no piece. */
void range_table_apply(struct range_table *table, const struct mapping_call *call,
                       const struct piece_tag *added, const struct piece_tag *unknown);

/* The piece at the address, whose tag may be changed; or NULL. */
struct piece *range_table_find(struct range_table *table, uint64_t address);

/* Lets `change` rewrite the tag of every piece. */
typedef void tag_changer(void *context, struct piece_tag *tag);
void range_table_change_tags(struct range_table *table, tag_changer *change, void *context);

/* In order of address. */
piece_list range_table_list(const struct range_table *table);
