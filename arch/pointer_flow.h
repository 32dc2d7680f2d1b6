/* Follows a pointer that a function was given through its machine code, to learn which registers
 * or words of its frame still hold it at a later instruction. It claims only what is true on every
 * path there. */
#pragma once

#include "arch/code.h"

#define FLOW_SPILLS 4

/* Each register is unknown, or a known distance from the pointer or from the stack pointer that the
 * function was entered with. */
struct pointer_flow {
    struct flow_value {
        enum {
            FLOW_UNKNOWN,
            FLOW_POINTER,
            FLOW_STACK,
        } base;
        uint64_t offset;
    } registers[CPU_FRAME_REGISTERS];
    struct flow_spill {
        uint64_t at;             /* as the offset of a FLOW_STACK */
        struct flow_value value; /* a FLOW_POINTER, or FLOW_UNKNOWN if the spill is unused */
    } spills[FLOW_SPILLS];
    uint64_t pc;     /* the next instruction, or 0 if that is unknown */
    bool is_in_call; /* the frame waits for a call to return, so only some registers survive */
};

struct flow_code {
    struct code text; /* all the code that may be followed */
    /* Whether the function that starts at the address never returns. */
    bool (*never_returns)(const void *context, uint64_t entry);
    bool (*read_word)(const void *context, uint64_t address, uint64_t *word);
    const void *context;
};

/* At a function's entry, with the pointer in an argument, counted from 1. */
struct pointer_flow pointer_flow_begin(uint64_t entry, unsigned argument);

/* Advances from a function's entry to a frame's address: the last byte of a call, or the first of
 * an interrupted instruction. After a call, it may be advanced again, into the callee. False if it
 * cannot be followed there. */
bool pointer_flow_advance(struct pointer_flow *flow, const struct flow_code *code,
                          uint64_t frame_address);

/* Finds the pointer, given the registers of that frame. False if nothing is known to hold it. */
bool pointer_flow_read(const struct pointer_flow *flow, const struct flow_code *code,
                       const struct frame_registers *registers, uint64_t *pointer);

/* Whether a whole function has neither a return nor a jump out of it. */
bool code_never_returns(struct code function);

/* The target of the direct call that ends the code, or 0 if it ends otherwise. Takes
 * DIRECT_CALL_BYTES. */
uint64_t code_direct_call_target(struct code before_return);
