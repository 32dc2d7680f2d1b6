#include "arch/displaced.h"

#include <errno.h>
#include <inttypes.h>

#define FUNCTION_ALIGNMENT 16

static int check_movable(const struct instruction *instruction, size_t length, struct failure *why)
{
    switch (instruction->kind) {
    case INSTRUCTION_CALL:
        /* The return address would be in the detour, where no unwinder can follow it. */
        return fail(why, ENOTSUP, "there is a call in its first %zu bytes", length);
    case INSTRUCTION_BREAKPOINT:
        return fail(why, ENOTSUP, "there is already a breakpoint (%s) in its first %zu bytes",
                    instruction->mnemonic, length);
    case INSTRUCTION_ODD_BRANCH:
    case INSTRUCTION_PINNED:
        return fail(why, ENOTSUP, "the `%s` in its first %zu bytes cannot be moved",
                    instruction->mnemonic, length);
    default:
        return 0;
    }
}

static int take_instructions(struct decoder *decoder, struct code *rest, size_t length,
                             struct displaced *displaced, struct failure *why)
{
    while (displaced->size < length && displaced->falls_through) {
        if (displaced->count == COUNT_OF(displaced->instructions))
            return fail(why, ENOTSUP, "its first %zu bytes hold too many instructions", length);
        if (rest->size == 0)
            return fail(why, ENOTSUP, "it is shorter than %zu bytes", length);
        struct instruction *instruction = &displaced->instructions[displaced->count++];
        if (!decoder_next(decoder, rest, instruction))
            return fail(why, ENOTSUP, "the instruction at offset %zu cannot be decoded",
                        displaced->size);
        int result = check_movable(instruction, length, why);
        if (result < 0)
            return result;
        displaced->size += instruction->code.size;
        displaced->falls_through =
            instruction->kind != INSTRUCTION_RETURN && instruction->kind != INSTRUCTION_JUMP;
    }
    return 0;
}

static int take_padding(struct decoder *decoder, struct code *rest, size_t length,
                        struct displaced *displaced, struct failure *why)
{
    while (displaced->size < length) {
        /* An aligned nop may be the start of the next function (-fpatchable-function-entry). */
        struct instruction padding;
        if (rest->address % FUNCTION_ALIGNMENT == 0 || !decoder_next(decoder, rest, &padding) ||
            (padding.kind != INSTRUCTION_NOP && padding.kind != INSTRUCTION_BREAKPOINT))
            return fail(why, ENOTSUP, "it is shorter than %zu bytes, and no padding follows it",
                        length);
        displaced->size += padding.code.size;
    }
    return 0;
}

static int check_target(const struct instruction *instruction, uint64_t entry,
                        struct range forbidden, struct failure *why)
{
    if (!instruction_branches(instruction) || instruction->branch.kind != BRANCH_DIRECT ||
        !range_has(forbidden, instruction->branch.target))
        return 0;
    return fail(why, ENOTSUP,
                "the `%s` at offset %" PRIu64 " leads into its first %" PRIu64 " bytes",
                instruction->mnemonic, instruction->code.address - entry, forbidden.end - entry);
}

static int check_no_branch_into_displaced(struct decoder *decoder, struct code rest,
                                          const struct displaced *displaced, struct failure *why)
{
    uint64_t entry = rest.address - displaced->size;
    struct range forbidden = {entry, rest.address};
    int result = 0;
    for (size_t i = 0; i < displaced->count && result == 0; i++)
        result = check_target(&displaced->instructions[i], entry, forbidden, why);

    /* From the rest of the function, a branch to the entry itself is allowed: it runs the hook like
     * any other call. */
    forbidden.start++;
    struct instruction later;
    while (result == 0 && decoder_next(decoder, &rest, &later))
        result = check_target(&later, entry, forbidden, why);
    return result;
}

int displaced_find(struct code function, size_t length, struct displaced *displaced,
                   struct failure *why)
{
    *displaced = (struct displaced){.falls_through = true};
    struct decoder decoder;
    decoder_open(&decoder);
    int result = take_instructions(&decoder, &function, length, displaced, why);
    if (result == 0)
        result = take_padding(&decoder, &function, length, displaced, why);
    if (result == 0)
        result = check_no_branch_into_displaced(&decoder, function, displaced, why);
    decoder_close(&decoder);
    return result;
}
