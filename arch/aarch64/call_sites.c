/* Recognizes the code at both ends of a call by its bit patterns. */
#include "arch/frame_layout.h"
#include "arch/instruction.h"
#include "arch/pointer_flow.h"

/* paciasp and pacibsp serve as `bti c` too. */
size_t code_landing_pad(struct code function)
{
    uint32_t word = function.size >= INSTRUCTION_SIZE ? word_at(function.bytes) : 0;
    return is_bti(word) || word == A64_PACIASP || word == A64_PACIBSP ? INSTRUCTION_SIZE : 0;
}

/* The instruction that ends the code, or 0, which is none. */
static uint32_t last_word(struct code code)
{
    if (code.size < INSTRUCTION_SIZE || (code.address + code.size) % INSTRUCTION_SIZE)
        return 0;
    return word_at(code.bytes + code.size - INSTRUCTION_SIZE);
}

bool code_ends_in_call(struct code before_return)
{
    return is_bl(last_word(before_return)) || is_blr(last_word(before_return));
}

uint64_t code_direct_call_target(struct code before_return)
{
    uint32_t word = last_word(before_return);
    return before_return.size == DIRECT_CALL_BYTES && is_bl(word)
               ? relative_target(word, before_return.address)
               : 0;
}

/* Whether a branch in the code leads straight to the call that ends it. */
static bool branches_to_last_call(struct code code)
{
    struct range straight = {code.address, code.address + code.size};
    VEC(uint64_t) targets = {0};
    struct decoder decoder;
    struct instruction instruction;
    enum block_end end;
    decoder_open(&decoder);
    while (decoder_next(&decoder, &code, &instruction) && code.size) {
        if (instruction_ends_block(&instruction, &end))
            straight.start = code.address;
        if (instruction.kind == INSTRUCTION_CONDITIONAL_JUMP)
            VEC_PUSH(&targets, instruction.branch.target);
    }
    decoder_close(&decoder);
    bool found = false;
    VEC_EACH (target, &targets)
        found |= !code.size && range_has(straight, *target);
    VEC_FREE(&targets);
    return found;
}

/* Searches for the system call itself, since older versions of musl do not clear the frame pointer
 * in a new thread. */
bool code_starts_thread(struct code before_return)
{
    if (before_return.size < THREAD_START_BYTES || !is_blr(last_word(before_return)))
        return false;
    for (struct code rest = before_return; rest.size >= 2 * INSTRUCTION_SIZE;
         rest = code_skip(rest, INSTRUCTION_SIZE)) {
        if (selects_clone(word_at(rest.bytes)) &&
            word_at(rest.bytes + INSTRUCTION_SIZE) == A64_SVC_0)
            return branches_to_last_call(rest);
    }
    return false;
}
