/* Follows what a function does: where control goes, and how it treats its caller's stack. */
#pragma once

#include "arch/code.h"

/* 0 is the empty set. `constants` is always the registers that are known to hold a constant. */
typedef uint32_t register_set;

/* Whether a function that returns now returns a constant, such as NULL. */
bool constants_have_result(register_set constants);

/* What is left of the set when a call has returned. */
register_set constants_after_call(register_set before, bool result_is_constant);

enum block_end {
    BLOCK_RETURNS,
    BLOCK_CALLS,
    BLOCK_JUMPS,
    BLOCK_MAY_JUMP,
    BLOCK_TRAPS,
    BLOCK_UNREADABLE,
};

/* The instructions up to the first that transfers control. */
struct basic_block {
    enum block_end end;
    struct branch branch; /* if it calls, jumps or may jump */
    uint64_t next;        /* the address after it */
    register_set constants;
};

/* `constants` holds at the start of the code. */
struct basic_block code_read_block(struct code code, register_set constants);

struct stack_use {
    /* It takes its return address away, or copies that and its caller's stack pointer, as a
     * function does that returns twice. */
    bool keeps_return_address;
    bool reads_arguments; /* that were passed on the stack */
    uint64_t tail_call;   /* the function that it goes on to, or 0 */
};

/* Reads a function as far as its first call, return or unconditional jump. */
struct stack_use code_stack_use(struct code function);
