/* An instruction, as far as it looks the same on every CPU. Each CPU has a decoder.c for it. */
#pragma once

#include "arch/flow.h"
#include "decoder.h"

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_NOP,
    INSTRUCTION_LANDING_PAD, /* endbr64 or bti */
    INSTRUCTION_BREAKPOINT,  /* int3, which some linkers pad with, or brk */
    INSTRUCTION_RETURN,
    INSTRUCTION_CALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_ODD_BRANCH, /* one that has no form with a longer reach, such as x86's loop */
    /* Cannot be moved: it exposes its own address, as a system call does, or depends on the
     * instructions next to it, or may be misdecoded. */
    INSTRUCTION_PINNED,
};

struct instruction {
    struct code code;
    enum instruction_kind kind;
    char mnemonic[32]; /* at least of those that branch or cannot be moved */
    bool always_traps;

    struct branch branch; /* if instruction_branches() */
    /* A decoder may know the target of a branch to a register from instructions that it has just
     * decoded. These are their number, and the address of the first. */
    size_t setup_count;
    uint64_t setup_start;

    struct instruction_detail detail;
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

/* Whether it branches to the same place on every path that leads to it. */
static inline bool instruction_has_fixed_target(const struct instruction *instruction)
{
    return instruction->branch.kind == BRANCH_DIRECT && !instruction->setup_count;
}

/* False if control just goes on to the next instruction. */
static inline bool instruction_ends_block(const struct instruction *instruction,
                                          enum block_end *end)
{
    if (instruction->kind == INSTRUCTION_RETURN)
        *end = BLOCK_RETURNS;
    else if (instruction->kind == INSTRUCTION_CALL)
        *end = BLOCK_CALLS;
    else if (instruction->kind == INSTRUCTION_JUMP)
        *end = BLOCK_JUMPS;
    else if (instruction_branches(instruction))
        *end = BLOCK_MAY_JUMP;
    else if (instruction->always_traps)
        *end = BLOCK_TRAPS;
    else
        return false;
    return true;
}

static inline struct code code_skip(struct code code, size_t count)
{
    return (struct code){code.address + count, code.bytes + count, code.size - count};
}

/* As decoder_next(), for the instruction at `pc`. False too if that is outside the text. */
static inline bool decoder_at(struct decoder *decoder, struct code text, uint64_t pc,
                              struct instruction *instruction)
{
    if (pc - text.address >= text.size)
        return false;
    struct code rest = code_skip(text, pc - text.address);
    return decoder_next(decoder, &rest, instruction);
}
