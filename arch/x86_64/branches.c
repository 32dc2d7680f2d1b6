/* Where a function's jumps and calls go. */
#include "decoder.h"

bool code_find_branches(struct code function, branch_list *branches)
{
    struct decoder decoder;
    decoder_open(&decoder);
    bool complete = true;
    while (function.size > 0) {
        struct instruction instruction;
        if (!decoder_next(&decoder, &function, &instruction)) {
            /* Skip a byte and go on: x86 decoding resynchronises within a few bytes, and a spurious
             * branch is safer than a missed one. */
            complete = false;
            function = code_skip(function, 1);
        } else if (instruction_branches(&instruction)) {
            VEC_PUSH(branches, instruction.branch);
        }
    }
    decoder_close(&decoder);
    return complete;
}

bool code_only_jumps(struct code function, struct branch *jump)
{
    struct decoder decoder;
    struct instruction instruction;
    bool decoded;
    decoder_open(&decoder);
    do {
        decoded = decoder_next(&decoder, &function, &instruction);
    } while (decoded &&
             (instruction.kind == INSTRUCTION_LANDING_PAD || instruction.kind == INSTRUCTION_NOP));
    decoder_close(&decoder);

    if (!decoded || instruction.kind != INSTRUCTION_JUMP)
        return false;
    *jump = instruction.branch;
    return true;
}

/* Searches for `syscall` followed by `xor %ebp, %ebp`: every C library clears the frame pointer in
 * a new thread, as the ABI asks for the outermost frame. */
bool code_starts_thread(struct code before_return)
{
    static const uint8_t SYSCALL[] = {0x0f, 0x05}, CLEAR_EBP[] = {0x31, 0xed};
    if (before_return.size < THREAD_START_BYTES)
        return false;
    const uint8_t *end = before_return.bytes + before_return.size;
    const uint8_t *call = memmem(before_return.bytes, before_return.size, SYSCALL, sizeof SYSCALL);
    return call && memmem(call, (size_t)(end - call), CLEAR_EBP, sizeof CLEAR_EBP);
}
