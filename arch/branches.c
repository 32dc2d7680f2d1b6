/* Where a function's jumps and calls go. */
#include "arch/instruction.h"
#include "arch/pointer_flow.h"

/* The most instructions that a stub takes to compute its target. */
#define MOST_SETUP 4

/* A branch whose target is known from the instructions before it. */
struct setup {
    size_t index; /* in the list of branches */
    uint64_t start;
};

/* A path that joins those instructions after the first may bring another target. */
static void forget_if_joined(branch_list *branches, struct setup setup)
{
    struct branch *known = &branches->items[setup.index];
    VEC_EACH (other, branches) {
        if (other->kind == BRANCH_DIRECT && other->target > setup.start &&
            other->target <= known->address)
            *known = (struct branch){known->address, 0, BRANCH_UNKNOWN, .is_call = known->is_call};
    }
}

bool code_find_branches(struct code function, branch_list *branches)
{
    struct decoder decoder;
    decoder_open(&decoder);
    VEC(struct setup) setups = {0};
    bool complete = true;
    while (function.size > 0) {
        struct instruction instruction;
        if (!decoder_next(&decoder, &function, &instruction)) {
            /* Go on: even x86 decoding resynchronises within a few bytes, and a spurious branch is
             * safer than a missed one. */
            complete = false;
            function = code_skip(function, min_u64(function.size, INSTRUCTION_ALIGNMENT));
        } else if (instruction_branches(&instruction)) {
            if (instruction.setup_count)
                VEC_PUSH(&setups, {branches->count, instruction.setup_start});
            VEC_PUSH(branches, instruction.branch);
        }
    }
    decoder_close(&decoder);
    VEC_EACH (setup, &setups)
        forget_if_joined(branches, *setup);
    VEC_FREE(&setups);
    return complete;
}

bool code_only_jumps(struct code function, struct branch *jump)
{
    struct decoder decoder;
    struct instruction instruction;
    size_t work = 0;
    bool decoded;
    decoder_open(&decoder);
    do {
        decoded = decoder_next(&decoder, &function, &instruction);
    } while (decoded &&
             (instruction.kind == INSTRUCTION_LANDING_PAD || instruction.kind == INSTRUCTION_NOP ||
              (instruction.kind == INSTRUCTION_PLAIN && work++ < MOST_SETUP)));
    decoder_close(&decoder);

    if (!decoded || instruction.kind != INSTRUCTION_JUMP || work != instruction.setup_count)
        return false;
    *jump = instruction.branch;
    return true;
}

bool code_only_returns(struct code function)
{
    struct decoder decoder;
    struct instruction instruction;
    struct code rest = code_skip(function, code_landing_pad(function));
    decoder_open(&decoder);
    bool decoded = decoder_next(&decoder, &rest, &instruction);
    decoder_close(&decoder);
    return decoded && instruction.kind == INSTRUCTION_RETURN && !rest.size;
}

bool code_never_returns(struct code function)
{
    struct range range = {function.address, function.address + function.size};
    struct decoder decoder;
    struct instruction instruction;
    bool may_return = !function.size;
    decoder_open(&decoder);
    while (!may_return && decoder_next(&decoder, &function, &instruction)) {
        may_return = instruction.kind == INSTRUCTION_RETURN ||
                     (instruction_branches(&instruction) && !instruction.branch.is_call &&
                      (instruction.branch.kind != BRANCH_DIRECT ||
                       !range_has(range, instruction.branch.target)));
    }
    decoder_close(&decoder);
    return !may_return && !function.size;
}
