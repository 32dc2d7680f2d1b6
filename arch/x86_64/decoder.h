/* Decodes x86-64 instructions with capstone, and keeps only what relocation and the search for
 * branches need. */
#pragma once

#include "arch/code.h"

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_NOP,
    INSTRUCTION_LANDING_PAD, /* endbr64 */
    INSTRUCTION_BREAKPOINT,  /* int3, which some linkers pad with */
    INSTRUCTION_RETURN,
    INSTRUCTION_CALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_ODD_BRANCH, /* loop, jrcxz, xbegin, far and 16-bit jumps: no rel32 equivalent */
    /* Cannot be moved: it exposes its own address, as syscall does, or may be misdecoded. */
    INSTRUCTION_PINNED,
};

struct instruction {
    struct code code;
    enum instruction_kind kind;
    char mnemonic[32];

    struct branch branch; /* if instruction_branches() */
    uint8_t condition;    /* of a conditional jump: the low four bits of its opcode */

    /* For a RIP-relative operand: the offset of its 32-bit displacement in the instruction (0 if
     * there is no such operand), and the absolute address that it refers to. */
    size_t displacement_at;
    uint64_t operand;
};

struct decoder {
    size_t handle;
    struct cs_insn *decoded;
};

void decoder_open(struct decoder *decoder);
void decoder_close(struct decoder *decoder);

/* Decodes the first instruction of `rest`, and advances `rest` past it. False, with `rest`
 * unchanged, if it is empty or starts with no known instruction. */
bool decoder_next(struct decoder *decoder, struct code *rest, struct instruction *instruction);

static inline bool instruction_branches(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_CALL || instruction->kind == INSTRUCTION_JUMP ||
           instruction->kind == INSTRUCTION_CONDITIONAL_JUMP ||
           instruction->kind == INSTRUCTION_ODD_BRANCH;
}

static inline struct code code_skip(struct code code, size_t count)
{
    return (struct code){code.address + count, code.bytes + count, code.size - count};
}
