/* The fast path, to which a hooked function's entry jumps. A thunk draws a random number to rule
 * out a sample, or tests the filter of sampled blocks, or both. Usually it then falls through into
 * the detour that follows it; otherwise it jumps to the gate. */
#pragma once

#include "base/common.h"
#include "cpu.h"

#define THUNK_MAX_BYTES 224

/* A hash of sp >> THUNK_STACK_SHIFT picks the generator state. One thread's calls mostly come from
 * the same 16 KiB of its stack, so threads rarely share a state. */
#define THUNK_STACK_SHIFT 14
#define THUNK_GOLDEN_32 0x9e3779b1U

/* `size`, `count` and `block` are argument numbers, counted from 1; 0 means none. The other fields
 * locate the gate's code and data in the target. */
struct thunk_plan {
    bool draws; /* whether a call of size * count bytes may be sampled */
    uint8_t size, count;
    bool always_enters; /* the size is not known yet, so the gate must see every draw */
    uint8_t block;      /* the pointer to test against the filter */
    bool may_tail_call; /* jump to `call_through`, and do not fall through into the detour */
    /* The function's landing pad, which has run before the jump to the thunk; or 0. */
    uint32_t landing_pad;

    uint64_t hook;                /* the struct gate_hook, passed to `enter` and `call_through` */
    uint64_t enter, call_through; /* the gate's two entry points */
    /* The generator states, 64 bytes apart, and their number: a power of two. */
    uint64_t random, random_states;
    /* A call is passed if its number is at least the first, and its size is below the word at the
     * second. */
    uint64_t least_quiet_number, quiet_sizes;
    uint64_t filter, filter_size, filter_shift;
};

struct thunk {
    uint8_t bytes[THUNK_MAX_BYTES];
    size_t size;
    /* These are offsets. */
    size_t entry;  /* where the function's jump leads */
    size_t resume; /* what the gate calls to run the function: it leads to the detour */
    size_t steady; /* from here on, the stack pointer is as at the function's entry */
};

/* The thunk is position-independent. If the plan has neither `draws` nor `block`, the thunk always
 * jumps to `enter`. */
void thunk_build(const struct thunk_plan *plan, struct thunk *thunk);

/* Encodes a jump from `from` to `to` in CPU_JUMP_SIZE bytes. False if `to` is out of reach. */
bool thunk_jump(uint64_t from, uint64_t to, uint8_t *bytes);
