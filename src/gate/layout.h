/* The gate's memory, as both the gate and the tracer see it. It is three mappings in a row:
 *
 *   code     anonymous, read and execute: the directory, the gate's image, a slot for each hook
 *   local    anonymous, wiped in a forked child: the armed word and the random state
 *   shared   a memfd that the tracer maps too: the ring, copies of stacks, and the table of sampled
 * blocks
 *
 * All zeros, in `local` or in `shared`, means disarmed. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"
#include "cpu.h"
#include "gate/call_spec.h"
#include "gate/offsets.h"
#include "gate/throttle.h"

/* The memfd's name, by which a later tracer finds the gate. */
#define GATE_NAME "cmemprof-attach"

/* ---- code: written by the tracer. The directory and the heads of the slots must stay as they are
 * in every version, so that any tracer can remove the jumps that a killed one left. */

#define GATE_MAGIC UINT64_C(0x31657461672d6d63) /* "cm-gate1" */
#define GATE_SLOT_SIZE 384
#define GATE_SLOTS 256
#define GATE_SLOTS_SIZE ((uint64_t)GATE_SLOT_SIZE * GATE_SLOTS)

/* A jump reaches only so far, so a distant function gets its slot in another mapping. */
#define GATE_ISLANDS 8

struct gate_directory {
    uint64_t magic;
    uint64_t image_hash;
    uint64_t islands[GATE_ISLANDS]; /* each holds GATE_SLOTS slots; 0 if unused */
};

/* The head of a slot. The thunk and the detour follow it. */
struct gate_hook {
    uint64_t magic;
    uint64_t entry;
    uint8_t original[8], jump[8];
    uint64_t detour;
    struct call_spec spec;
    uint64_t stand_in;
};

/* ---- local */

struct gate_local {
    _Alignas(CPU_PAGE_SIZE) _Atomic uint32_t armed; /* the epoch of the attach */
    _Alignas(CPU_PAGE_SIZE) struct {
        _Alignas(64) uint64_t state; /* odd */
    } random[GATE_RANDOM_SLOTS];
};

/* ---- shared */

#define GATE_RECORDS 2048

/* How long a thread waits for the tracer before it runs on. */
#define GATE_WAIT_SLICE_MS 50
#define GATE_WAIT_SLICES 40

/* A record's state word is its serial number, shifted, and one of these; or 0 if it is free. */
enum record_state {
    RECORD_WRITING = 1,
    RECORD_READY,
    RECORD_PARKED,    /* its thread waits until the word changes */
    RECORD_ABANDONED, /* its thread gave up waiting, so its stack is gone */
};
#define RECORD_STATE_BITS 3
#define RECORD_STATE_MASK ((1U << RECORD_STATE_BITS) - 1)

enum record_kind {
    RECORD_ALLOCATION,
    RECORD_FREE,
    RECORD_LOADER,
};

struct gate_record {
    _Alignas(64) uint64_t serial; /* orders the records, and is the id of an allocation's block */
    uint32_t epoch;
    uint8_t kind;
    bool untracked; /* the block did not fit in the table, so its free will not be seen */
    uint64_t freed; /* the id of a block that this call ended, or 0 */
    uint64_t size, rate;
    uint32_t copy_size;               /* of the stack from its pointer on, or 0 */
    uint16_t copy;                    /* the buffer that holds it */
    struct frame_registers registers; /* as the call returns */
};

/* Buffers for copies of stacks: the small ones, then the large. Each number is a multiple of 64. */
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

/* The parts of threads' stacks that the tracer knows to be mapped, each up to its top. */
struct gate_stacks {
    _Atomic uint32_t version; /* odd during a change */
    _Atomic uint32_t count;
    struct {
        _Atomic uint64_t start, end;
    } ranges[GATE_STACKS]; /* in order of address */
};

#define BUCKET_BLOCKS 8

/* In place of an address: the block was freed when no record could say so. */
#define BLOCK_UNREPORTED UINT64_MAX

struct gate_bucket {
    _Atomic uint64_t addresses[BUCKET_BLOCKS]; /* 0 if free */
    _Atomic uint64_t ids[BUCKET_BLOCKS];       /* whoever zeroes one may free the place */
};

/* The table grows by levels, each four times the last, so nothing ever moves. */
#define TABLE_FIRST_BUCKETS 1024
#define TABLE_MOST_LEVELS 6

static inline uint64_t table_buckets_before(uint32_t level)
{
    return TABLE_FIRST_BUCKETS * ((UINT64_C(1) << (2 * level)) - 1) / 3;
}

struct gate_shared {
    /* Read on every call or sample, and seldom written. */
    _Atomic uint32_t owner; /* the tracer's robust futex */
    _Atomic uint32_t levels;
    _Atomic uint32_t most_levels;
    _Atomic uint32_t stalled; /* a thread gave up waiting, so the others need not try */

    struct throttle throttle;

    _Alignas(128) _Atomic uint64_t serial;
    _Atomic uint32_t doorbell; /* the tracer waits for this to change */
    _Atomic uint32_t rounds;   /* the tracer has made room */
    _Atomic uint32_t wants_room, wants_level;
    _Atomic uint64_t lost_objects, lost_bytes; /* estimates, for samples that got no record */
    _Atomic uint64_t unreported_frees;
    _Atomic uint64_t copies_used[COPY_BUFFERS / 64]; /* a bit for each buffer */

    _Alignas(128) struct gate_stacks stacks;

    _Alignas(CPU_PAGE_SIZE) _Atomic uint32_t states[GATE_RECORDS];
    struct gate_record records[GATE_RECORDS];

    _Alignas(CPU_PAGE_SIZE)
        uint8_t copies[COPY_SMALL_BUFFERS * COPY_SMALL_SIZE + COPY_LARGE_BUFFERS * COPY_LARGE_SIZE];

    /* How many sampled blocks there are for each value of filter_index(). */
    _Atomic uint8_t filter[GATE_FILTER_SIZE];

    /* The file ends after the last level in use, so mlockall and core dumps fill no more. */
    struct gate_bucket buckets[];
};

static inline uint64_t gate_shared_size(uint32_t levels)
{
    return sizeof(struct gate_shared) + table_buckets_before(levels) * sizeof(struct gate_bucket);
}

_Static_assert(GATE_SLOTS_AT + GATE_SLOTS_SIZE == GATE_CODE_SIZE, "offsets.h is wrong");
_Static_assert(sizeof(struct gate_local) == GATE_LOCAL_SIZE, "offsets.h is wrong");
_Static_assert(offsetof(struct gate_hook, detour) == GATE_HOOK_DETOUR, "offsets.h is wrong");
