/* Where a function keeps its return address and its caller's registers, read from its machine code.
 * It takes the place of unwind information that is missing. */
#pragma once

#include "arch/code.h"

/* Offsets count from the value that the register `base` has when a call returns to the function. */
struct frame_layout {
    int base;               /* CPU_FRAME_SP or CPU_FRAME_FP */
    int32_t return_address; /* the word there may carry a signature */
    int32_t caller_sp;      /* not the place of a word, but the value itself */
    uint64_t saved;         /* a bit for each register that has an offset */
    int32_t offsets[CPU_FRAME_REGISTERS];
};

/* Follows the code from `pc`, to which a call returns, to the function's epilogue. `text` may hold
 * other functions too. False if no return is found, as after a call that never returns. */
bool code_read_frame_layout(struct code text, uint64_t pc, struct frame_layout *layout);

/* Whether the last instruction of the code can be a call. Takes up to CALL_MAX_BYTES. */
bool code_ends_in_call(struct code before_return);
