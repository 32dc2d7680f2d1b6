/* Decodes A64 instructions by their bit patterns, for arch/instruction.h. Capstone 4 knows nothing
 * of BTI, pointer authentication, LSE or SVE, while the patterns that matter here are few, and an
 * extension that is unknown to them still falls in a group that says what it may do. */
#pragma once

#include "effects.h"
#include "encoding.h"

/* Instructions start at multiples of this. */
#define INSTRUCTION_ALIGNMENT INSTRUCTION_SIZE

struct instruction_detail {
    uint32_t word;
    struct effects effects;
};

/* No branch takes its target from memory, or reaches more than 128 MiB, without the help of a
 * register. So the decoder remembers what a run of instructions has put in each. */
struct decoder {
    uint64_t next;  /* the address at which the run goes on */
    uint32_t known; /* a bit for each register that has a value */
    struct known_value {
        uint64_t address;
        bool is_loaded; /* it holds the word at `address`, and not the address itself */
        size_t setup_count;
        uint64_t setup_start;
    } values[32];
};
