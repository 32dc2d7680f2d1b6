/* Decodes x86-64 instructions with capstone, for arch/instruction.h. */
#pragma once

#include "base/common.h"

/* Instructions start at multiples of this. */
#define INSTRUCTION_ALIGNMENT 1

struct instruction_detail {
    uint8_t condition; /* of a conditional jump: the low four bits of its opcode */

    /* For a RIP-relative operand: the offset of its 32-bit displacement in the instruction (0 if
     * there is no such operand), and the absolute address that it refers to. */
    size_t displacement_at;
    uint64_t operand;
};

struct decoder {
    size_t handle;
    struct cs_insn *decoded;
};
