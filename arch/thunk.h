/* The code that a hooked function jumps to. It makes the sampling decision, or tests the filter of
 * sampled blocks, and most often runs on into the detour that follows it. */
#pragma once

#include "base/common.h"
#include "cpu.h"

#define THUNK_MAX_BYTES 224

/* Arguments are counted from 1; 0 is none. The rest are addresses in the process. */
struct thunk_plan {
    bool draws; /* for a request of the product of two arguments */
    uint8_t size, count;
    uint8_t block;    /* to look up in the filter */
    bool needs_frame; /* goes to `frame` where it would run on */

    uint64_t hook; /* is handed to `enter` and `frame` */
    uint64_t enter, frame;
    uint64_t random, random_slots; /* states, 64 bytes apart; their number is a power of two */
    uint64_t rate;
    uint64_t filter, filter_size, filter_shift;
};

struct thunk {
    uint8_t bytes[THUNK_MAX_BYTES];
    size_t size;
    size_t entry; /* the offset to jump to */
};

/* The code runs at any address, and never moves the stack pointer. With neither a draw nor a block,
 * it always goes to `enter`. */
void thunk_build(const struct thunk_plan *plan, struct thunk *thunk);

/* The CPU_JUMP_SIZE bytes of a jump. False if it cannot reach. */
bool thunk_jump(uint64_t from, uint64_t to, uint8_t *bytes);
