/* The mappings that one process has made while it was profiled, and who made each. */
#pragma once

#include "base/intern.h"
#include "heap/range_table.h"

enum mapping_kind {
    MAPPED_BY_PROGRAM,
    MAPPED_AS_STACK,
    MAPPED_BY_ALLOCATOR, /* for its blocks, which have samples of their own */
    MAPPED_EARLIER,      /* before the attach, and moved since */
};

struct mapping_owner {
    enum mapping_kind kind;
    struct stack_trace stack; /* it has no frames for the last two kinds */
    const char *thread;       /* or NULL */
};

/* The table at one moment. The table must outlive it, since they share the names of threads. */
struct mapping_snapshot {
    piece_list pieces; /* in whole pages; the owner in a tag is an index into `owners` */
    VEC(struct mapping_owner) owners;
    struct intern stacks; /* has the owners' frames */
    bool is_incomplete;   /* some calls were not seen, or not kept */
};

struct mapping_table;

struct mapping_table *mapping_table_create(void);
void mapping_table_destroy(struct mapping_table *table);

/* Without `may_grow`, a stack that the table does not have yet is not kept. */
void mapping_table_apply(struct mapping_table *table, const struct mapping_call *call,
                         bool may_grow);

/* A thread has started with this stack pointer. Not every C library uses MAP_STACK. */
void mapping_table_note_stack(struct mapping_table *table, uint64_t first_sp);

/* Records that some calls may never reach the table. */
void mapping_table_note_unseen_calls(struct mapping_table *table);

/* Forgets every mapping, for when the address space is gone. */
void mapping_table_clear(struct mapping_table *table);

bool mapping_table_is_empty(const struct mapping_table *table);

struct mapping_snapshot mapping_table_snapshot(const struct mapping_table *table);
void mapping_snapshot_release(struct mapping_snapshot *snapshot);
