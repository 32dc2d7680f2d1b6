/* What a probe remembers of frees, so that it can explain a crash. Its size is bounded.
 *
 * Every event has an `order`, which is counted together with the ids of blocks. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "gate/layout.h"
#include "heap/heap.h"
#include "probe/frees/trail.h"

/* How many freed blocks are kept. Large ones have their own list: they are the ones whose memory is
 * given back, so that a later use faults, and a flood of small frees must not push them out. */
#define HISTORY_SMALL_BLOCKS 4096
#define HISTORY_LARGE_BLOCKS 1024
#define HISTORY_LARGE_SIZE (UINT64_C(64) << 10)
#define HISTORY_SUSPECTS 64

#define HISTORY_MAPPINGS 2048

/* The stack of a free: a copy of its innermost bytes, or frames, or neither. */
struct freeing_stack {
    size_t copy_size, depth;
    bool truncated;
    struct frame_registers registers;
    union {
        uint8_t copy[FREE_COPY_SIZE];
        struct frame frames[FREE_COPY_SIZE / sizeof(struct frame)];
    };
};

struct freed_block {
    struct placed_block block; /* its id is 0 in an empty place */
    uint64_t order;
    uint64_t entry;              /* of the function that freed it, or 0 */
    uint64_t later_frees;        /* of its address, with no sampled block there; at least so many */
    struct freeing_stack *stack; /* or NULL */
    struct stack_trace walk;     /* in place of `stack`: frames that are borrowed; or none */
};

/* A call that was given a pointer to free or resize. */
struct free_call {
    uint64_t entry; /* of the function */
    uint64_t address, order;
    struct placed_block block; /* the live one at that address; or its id is 0 */
    uint64_t last_entry;       /* of another hooked function to which it jumped, or 0 */
};

struct mapping_change {
    uint64_t order;
    struct range unmapped, mapped;
};

enum freed_list {
    FREED_SMALL,
    FREED_LARGE,
    /* Blocks that were freed twice. Other threads may free many more before the process dies. */
    FREED_SUSPECTS,
    FREED_LISTS,
};

struct free_history {
    /* Each is a ring once it is full, and `next` is the index of its oldest. */
    struct freed_ring {
        VEC(struct freed_block) places;
        size_t next;
    } freed[FREED_LISTS];
    struct map place_by_address; /* of the latest block that was freed there */

    /* The latest free_call for each of the callers' stack pointers. When the first map is full, it
     * replaces the second. */
    struct map calls[2];

    VEC(struct mapping_change) mappings; /* a ring, as above */
    size_t next_mapping;

    struct trail strays;  /* the frees of pointers that were no live sampled block's */
    struct trail dropped; /* the frees of the small blocks that are no longer in a list */

    /* Events up to these orders may be missing from `mappings`, from `later_frees`, and from the
     * list of large blocks. */
    uint64_t mappings_from, calls_from, large_from;

    /* The latest SIGSEGV or SIGBUS that came from a fault. */
    struct fault {
        uint64_t address, order;
        bool was_unmapped;
    } fault;
};

void free_history_init(struct free_history *history);
void free_history_release(struct free_history *history);

/* Adds a block in place of the oldest of its list. It inherits that one's `stack`, emptied. */
struct freed_block *free_history_add_block(struct free_history *history,
                                           const struct placed_block *block, uint64_t order);

/* The latest block that was freed at exactly that address, or NULL. */
struct freed_block *free_history_block_at(const struct free_history *history, uint64_t address);

/* Moves that block to FREED_SUSPECTS. */
void free_history_suspect(struct free_history *history, uint64_t address);

/* Runs with `block` pointing to each place of each list. */
#define FREE_HISTORY_EACH(block, history)                                                          \
    for (size_t list_ = 0; list_ < FREED_LISTS; list_++)                                           \
        VEC_EACH (block, &(history)->freed[list_].places)

/* Whether the history may have dropped a block that held the address, and was freed after `order`.
 * That can be so while it still has an older block, in a list that fills more slowly. */
bool free_history_may_have_lost(const struct free_history *history, uint64_t address,
                                uint64_t order);

/* `sp` is the caller's stack pointer, and not 0. The second gives the latest such call, or NULL. */
void free_history_add_call(struct free_history *history, uint64_t sp, const struct free_call *call);
const struct free_call *free_history_call_at(const struct free_history *history, uint64_t sp);

void free_history_add_mapping(struct free_history *history, struct mapping_change change);

/* Some events up to `order` went unseen. */
void free_history_lose(struct free_history *history, uint64_t order);
