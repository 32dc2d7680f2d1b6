/* The gate's memory, as both the gate and the tracer see it. It is three adjacent mappings:
 *
 *   code     anonymous, read and execute: the directory, the gate's image, a slot for each hook
 *   local    anonymous, zeroed in a forked child (MADV_WIPEONFORK): the epoch and the random state
 *   shared   a memfd that the tracer maps too: the ring, stack copies, the table of sampled blocks
 *
 * If `local` or `shared` is all zeros, the gate is disarmed: hooked calls run on unrecorded.
 *
 * Memory order. Nothing here relies on the strong order of x86-64. Every word that two threads use
 * at once is atomic, and is accessed in sequentially consistent order unless the code says
 * otherwise, which the seqlock of the stack ranges, the generation of the walks and the futex
 * waits need. The plain fields of a record, and its copy of the stack, are written after the claim
 * of its state word, which acquires, and before the store that publishes it, which releases; the
 * tracer reads them between its load of that word and the store that frees it. The thunks' plain
 * loads and stores are argued in their source. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"
#include "cpu.h"
#include "gate/call_spec.h"
#include "gate/offsets.h"
#include "gate/strata.h"
#include "gate/throttle.h"
#include "gate/walks.h"

/* The memfd's name, by which a later tracer finds the gate. */
#define GATE_NAME "cmemprof-attach"

/* ---- code: written by the tracer. The layouts of the directory and of the slot headers must never
 * change, so that a tracer of any version can remove the jumps that a killed one left. */

#define GATE_MAGIC UINT64_C(0x31657461672d6d63) /* "cm-gate1" */
#define GATE_SLOT_SIZE 384
#define GATE_SLOTS 256
#define GATE_SLOTS_SIZE ((uint64_t)GATE_SLOT_SIZE * GATE_SLOTS)

/* The jump at a function's entry reaches only CPU_JUMP_REACH bytes. A function farther than that
 * from the gate gets its slot in an island: an extra mapping within its reach. */
#define GATE_ISLANDS 8

struct gate_directory {
    uint64_t magic;
    uint64_t image_hash;
    uint64_t islands[GATE_ISLANDS]; /* their addresses, or 0; each holds GATE_SLOTS slots */
};

/* The header of a slot. The hook's thunk and detour follow it. */
struct gate_hook {
    uint64_t magic;
    uint64_t entry; /* where the jump is: at the function's entry, or after its landing pad */
    uint8_t original[8], jump[8];
    uint64_t detour;
    struct call_spec spec;
    uint8_t landing_pad_size;
    uint64_t stand_in;
};

static inline uint64_t gate_hook_function(const struct gate_hook *hook)
{
    return hook->entry - hook->landing_pad_size;
}

/* ---- local */

struct gate_local {
    /* It identifies this attach; 0 if disarmed. */
    _Alignas(CPU_SMALLEST_PAGE) _Atomic uint32_t epoch;
    _Alignas(CPU_SMALLEST_PAGE) struct {
        _Alignas(64) uint64_t state; /* of a thunk's random number generator; must be odd */
    } random[GATE_RANDOM_STATES];
};

/* ---- shared */

/* The ring has GATE_RECORDS, or GATE_MOST_RECORDS under -r 1. Only the pages of those take
 * memory. */
#define GATE_RECORDS 2048
#define GATE_MOST_RECORDS 8192

/* A thread waits for the tracer in slices, each a timed futex wait. It gives up and runs on once
 * those that have timed out add up to GATE_WAIT_SLICES whole ones. */
#define GATE_WAIT_SLICE_MS 50
#define GATE_WAIT_SLICES 40

/* A record's word in `states` is 0 if the record is free. Otherwise it is the record's serial
 * number, shifted left by RECORD_STATE_BITS and cut to 32 bits, plus one of these. */
enum record_state {
    RECORD_WRITING = 1,
    RECORD_READY,
    RECORD_PARKED,    /* its thread waits on the state word until the tracer changes it */
    RECORD_ABANDONED, /* its thread gave up waiting and ran on, so its stack cannot be unwound */
};
#define RECORD_STATE_BITS 3
#define RECORD_STATE_MASK ((1U << RECORD_STATE_BITS) - 1)

enum record_kind {
    RECORD_ALLOCATION,
    RECORD_FREE,
    RECORD_LOADER,
    RECORD_MAPPING,
    RECORD_FREE_CALL, /* the entry of a function that frees or resizes the block at `address` */
};

/* The most that is copied of the stack of a free. */
#define FREE_COPY_SIZE 1024

/* A call of mmap, munmap or mremap. The record's `address` is its result. */
struct mapping_record {
    uint64_t first, second, third; /* its arguments */
    uint64_t began;                /* the latest serial number when it was entered */
    uint64_t return_address, sp;   /* only of a call that mapped something */
    uint32_t fourth;
    uint32_t stratum;
    uint32_t weight; /* see strata_draw(); with 0, it has no stack */
    uint8_t role;
    bool has_returned; /* only mremap has a record of its entry too */
};

/* Under -r 1 most of the cost is that of moving records between CPUs, so one is a cache line. */
struct gate_record {
    _Alignas(64) uint64_t serial; /* orders the records, and is the id of an allocation's block */
    uint32_t epoch;
    uint32_t walk;      /* the number of the walk that its stack agrees with, or 0 */
    uint32_t call_rate; /* see throttle_call_rate() */
    uint8_t kind;
    bool has_stack; /* as a walk; or else the details have registers, and perhaps a copy */
    bool untracked; /* the block is not in the table (full, or never_freed): no free will be seen */
    union {
        bool resizes;    /* the allocation replaces a block */
        bool ends_watch; /* see table_watch(): the next such free call may get no record */
    };
    uint64_t freed; /* the id of the sampled block that is freed or replaced, or 0 */
    uint64_t address;
    union {
        struct {
            uint64_t size, rate;
            uint64_t thread; /* see gate_thread_pointer() */
        };
        struct {
            uint64_t entry;      /* of the function */
            uint64_t resized_id; /* of the block, if it is sampled and may be resized; or 0 */
            uint64_t sp;         /* the caller's */
        } free_call;
    };
};

_Static_assert(sizeof(struct gate_record) == 64, "a record must fit in a cache line");

/* The part of a record that most do without. */
struct record_details {
    _Alignas(64) struct frame_registers registers; /* the caller's, at the return from the call */
    uint32_t copy_size; /* bytes of stack copied, from sp upward; 0 if none */
    uint16_t copy;      /* the index of the buffer that holds the copy */
    struct mapping_record mapping;
};

/* Buffers for stack copies: the small ones, then the large. Both counts must be multiples of 64,
 * the bits in a word of `copies_used`. */
#define COPY_SMALL_BUFFERS 512
#define COPY_LARGE_BUFFERS 64
#define COPY_BUFFERS (COPY_SMALL_BUFFERS + COPY_LARGE_BUFFERS)
#define COPY_SMALL_SIZE (UINT64_C(12) << 10)
#define COPY_LARGE_SIZE (UINT64_C(64) << 10)

static inline uint64_t copy_offset(unsigned buffer)
{
    uint64_t small = min_u64(buffer, COPY_SMALL_BUFFERS);
    return small * COPY_SMALL_SIZE + (buffer - small) * COPY_LARGE_SIZE;
}

#define GATE_STACKS 4096

/* The ranges of thread stacks that the tracer knows to be mapped, which the gate may therefore
 * read. Each ends at the top of its stack.
 *
 * No exit withdraws the range of an untraced thread. That has its thread pointer as an owner, and
 * serves only for that thread's walks. */
struct gate_stacks {
    _Atomic uint32_t version; /* a seqlock: odd while the tracer changes the ranges */
    _Atomic uint32_t count;
    struct {
        _Atomic uint64_t start, end;
        _Atomic uint64_t owner; /* or 0 */
    } ranges[GATE_STACKS];      /* in order of address */
};

#define BUCKET_BLOCKS 8

#define FILTER_MAX_COUNT 0x3f
#define FILTER_WATCH (FILTER_MAX_COUNT + 1)

/* In place of an entry's address: its block was freed when the ring had no room to report that. */
#define BLOCK_UNREPORTED UINT64_MAX

struct gate_bucket {
    _Atomic uint64_t addresses[BUCKET_BLOCKS]; /* 0 if free */
    /* Whoever swaps an id for 0 has taken that entry, and then clears its address. */
    _Atomic uint64_t ids[BUCKET_BLOCKS];
};

/* The table grows by adding a level, four times as large as the last, so entries never move. */
#define TABLE_FIRST_BUCKETS 1024
#define TABLE_MAX_LEVELS 6

static inline uint64_t table_buckets_before(uint32_t level)
{
    return TABLE_FIRST_BUCKETS * ((UINT64_C(1) << (2 * level)) - 1) / 3;
}

struct gate_shared {
    /* Read on every call or sample, and seldom written. */
    _Atomic uint32_t owner; /* a robust futex that holds the id of a tracer thread */
    _Atomic uint32_t levels;
    _Atomic uint32_t max_levels;
    _Atomic uint32_t cpu_features; /* for gate_thread_pointer() */
    _Atomic uint32_t stalled;      /* a wait failed; no thread waits until the tracer clears this */
    _Atomic bool has_most_records;
    _Atomic bool has_presence; /* a tracer thread sleeps on `presence`, unless it is stopped */
    _Atomic uint32_t presence;

    struct throttle throttle;

    _Alignas(128) _Atomic uint64_t serial;
    _Alignas(64) _Atomic uint64_t unused_serials; /* of claims that found no record */
    _Atomic uint32_t doorbell;                    /* a futex, incremented to wake the tracer */
    _Atomic uint32_t
        room_generation; /* a futex, incremented when the tracer answers `wants_room` */
    _Atomic uint32_t wants_room, wants_level;
    _Atomic uint64_t lost_objects, lost_bytes; /* estimates, for samples that got no record */
    _Atomic uint64_t unreported_frees;
    _Atomic uint64_t lost_frees;      /* sampled blocks whose free the tracer will never learn of */
    _Atomic uint64_t lost_free_calls; /* that got no RECORD_FREE_CALL, for lack of room */
    _Atomic uint64_t lost_mappings;   /* calls of mmap and its kin that got no record */
    _Atomic uint64_t lost_loads;      /* reports of the dynamic loader that got none */
    _Atomic uint64_t opaque_call; /* the entry of a function of ROLE_OPAQUE that was called, or 0 */
    _Atomic uint64_t copies_used[COPY_BUFFERS / 64]; /* a bit for each buffer */

    _Alignas(128) struct strata strata;
    _Alignas(128) struct gate_stacks stacks;

    _Alignas(CPU_SMALLEST_PAGE) _Atomic uint32_t states[GATE_MOST_RECORDS];
    struct gate_record records[GATE_MOST_RECORDS];
    struct record_details details[GATE_MOST_RECORDS];

    _Alignas(CPU_SMALLEST_PAGE) struct gate_walks walks;

    _Alignas(CPU_SMALLEST_PAGE)
        uint8_t copies[COPY_SMALL_BUFFERS * COPY_SMALL_SIZE + COPY_LARGE_BUFFERS * COPY_LARGE_SIZE];

    /* A counting filter: how many sampled blocks have an address that maps to each counter, and
     * above FILTER_MAX_COUNT its watches. A zero lets a thunk pass a free without entering the
     * gate. See filter_count() in table.c. */
    _Atomic uint8_t filter[GATE_FILTER_SIZE];

    /* The memfd ends after the last level in use, so that mlockall and core dumps do not fault in
     * the unused levels. */
    struct gate_bucket buckets[];
};

static inline uint64_t gate_shared_size(uint32_t levels)
{
    return sizeof(struct gate_shared) + table_buckets_before(levels) * sizeof(struct gate_bucket);
}

_Static_assert(GATE_SLOTS_AT + GATE_SLOTS_SIZE == GATE_CODE_SIZE, "offsets.h is wrong");
_Static_assert(GATE_WHOLE_PAGES(sizeof(struct gate_local)) == GATE_LOCAL_SIZE,
               "offsets.h is wrong");
_Static_assert(offsetof(struct gate_hook, detour) == GATE_HOOK_DETOUR, "offsets.h is wrong");
_Static_assert(offsetof(struct gate_directory, islands) == 16 && GATE_ISLANDS == 8 &&
                   GATE_SLOT_SIZE == 384 && GATE_SLOTS == 256 &&
                   offsetof(struct gate_hook, entry) == 8 &&
                   offsetof(struct gate_hook, original) == 16 &&
                   offsetof(struct gate_hook, jump) == 24,
               "a gate that a released tracer left has this layout");
