#include "arch/relocate.h"

#include <errno.h>
#include <inttypes.h>

#define JMP_REL32 0xe9
#define JCC_REL8 0x70
#define JCC_REL32 0x0f, 0x80
#define JMP_THROUGH_NEXT_WORD 0xff, 0x25, 0, 0, 0, 0 /* jmp *0(%rip) */
#define FAR_JUMP_SIZE 14

/* As writer_emit(), after setting the 32-bit displacement at `bytes + at` to refer to `target`.
 * False if `target` is out of reach. */
static bool emit_relative(struct writer *writer, uint64_t original, uint8_t *bytes, size_t size,
                          size_t at, uint64_t target)
{
    int64_t distance = (int64_t)(target - (writer_address(writer) + size));
    if (distance < INT32_MIN || distance > INT32_MAX)
        return false;
    int32_t displacement = (int32_t)distance;
    memcpy(bytes + at, &displacement, sizeof displacement);
    writer_emit(writer, original, bytes, size);
    return true;
}

static void emit_far_jump(struct writer *writer, uint64_t original, uint64_t target)
{
    uint8_t jump[FAR_JUMP_SIZE] = {JMP_THROUGH_NEXT_WORD};
    memcpy(jump + sizeof jump - sizeof target, &target, sizeof target);
    writer_emit(writer, original, jump, sizeof jump);
}

static void emit_jump(struct writer *writer, uint64_t original, uint64_t target)
{
    uint8_t jump[5] = {JMP_REL32};
    if (!emit_relative(writer, original, jump, sizeof jump, 1, target))
        emit_far_jump(writer, original, target);
}

static void emit_conditional_jump(struct writer *writer, const struct instruction *instruction)
{
    uint64_t original = instruction->code.address, target = instruction->branch.target;
    uint8_t jump[6] = {JCC_REL32};
    jump[1] |= instruction->detail.condition;
    if (emit_relative(writer, original, jump, sizeof jump, 2, target))
        return;

    /* The target is out of reach, so branch over a far jump on the opposite condition, which
     * differs in the lowest bit. A thread at the far jump has taken the branch, so that jump's
     * original address is the target. */
    uint8_t skip[] = {JCC_REL8 | (instruction->detail.condition ^ 1), FAR_JUMP_SIZE};
    writer_emit(writer, original, skip, sizeof skip);
    emit_far_jump(writer, target, target);
}

/* False if an operand is out of reach. */
static bool emit_moved(struct writer *writer, const struct instruction *instruction)
{
    struct code code = instruction->code;
    if (instruction->detail.displacement_at) {
        uint8_t copy[DETOUR_MAX_BYTES];
        memcpy(copy, code.bytes, code.size);
        return emit_relative(writer, code.address, copy, code.size,
                             instruction->detail.displacement_at, instruction->detail.operand);
    }
    if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP)
        emit_conditional_jump(writer, instruction);
    else if (instruction->kind == INSTRUCTION_JUMP && instruction->branch.kind == BRANCH_DIRECT)
        emit_jump(writer, code.address, instruction->branch.target);
    else
        writer_emit(writer, code.address, code.bytes, code.size);
    return true;
}

int relocate_instruction(struct writer *writer, const struct instruction *instruction,
                         struct failure *why)
{
    if (emit_moved(writer, instruction))
        return 0;
    return fail(why, ERANGE, "its operand at %#" PRIx64 " is out of reach from %#" PRIx64,
                instruction->detail.operand, writer->detour->address);
}

bool relocate_jump_back(struct writer *writer, uint64_t rest)
{
    emit_jump(writer, rest, rest);
    return true;
}
