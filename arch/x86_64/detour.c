/* Relocates displaced instructions. The jumps that it adds clobber no register, flag or stack
 * word. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "displaced.h"

#define JMP_REL32 0xe9
#define JCC_REL8 0x70
#define JCC_REL32 0x0f, 0x80
#define JMP_THROUGH_NEXT_WORD 0xff, 0x25, 0, 0, 0, 0 /* jmp *0(%rip) */
#define FAR_JUMP_SIZE 14

struct writer {
    struct detour *detour;
    bool overflowed;
};

static uint64_t next_address(const struct writer *writer)
{
    return writer->detour->address + writer->detour->size;
}

/* Appends one instruction. `original` is its equivalent address in the original code. */
static void emit(struct writer *writer, uint64_t original, const uint8_t *bytes, size_t size)
{
    struct detour *detour = writer->detour;
    if (detour->point_count == DETOUR_MAX_POINTS || size > DETOUR_MAX_BYTES - detour->size) {
        writer->overflowed = true;
        return;
    }
    detour->points[detour->point_count++] = (struct detour_point){next_address(writer), original};
    memcpy(detour->bytes + detour->size, bytes, size);
    detour->size += size;
}

/* As emit(), after setting the 32-bit displacement at `bytes + at` to refer to `target`. False if
 * `target` is out of reach. */
static bool emit_relative(struct writer *writer, uint64_t original, uint8_t *bytes, size_t size,
                          size_t at, uint64_t target)
{
    int64_t distance = (int64_t)(target - (next_address(writer) + size));
    if (distance < INT32_MIN || distance > INT32_MAX)
        return false;
    int32_t displacement = (int32_t)distance;
    memcpy(bytes + at, &displacement, sizeof displacement);
    emit(writer, original, bytes, size);
    return true;
}

static void emit_far_jump(struct writer *writer, uint64_t original, uint64_t target)
{
    uint8_t jump[FAR_JUMP_SIZE] = {JMP_THROUGH_NEXT_WORD};
    memcpy(jump + sizeof jump - sizeof target, &target, sizeof target);
    emit(writer, original, jump, sizeof jump);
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
    jump[1] |= instruction->condition;
    if (emit_relative(writer, original, jump, sizeof jump, 2, target))
        return;

    /* The target is out of reach, so branch over a far jump on the opposite condition, which
     * differs in the lowest bit. A thread at the far jump has taken the branch, so that jump's
     * original address is the target. */
    uint8_t skip[] = {JCC_REL8 | (instruction->condition ^ 1), FAR_JUMP_SIZE};
    emit(writer, original, skip, sizeof skip);
    emit_far_jump(writer, target, target);
}

/* False if an operand is out of reach. */
static bool emit_moved(struct writer *writer, const struct instruction *instruction)
{
    struct code code = instruction->code;
    if (instruction->displacement_at) {
        uint8_t copy[DETOUR_MAX_BYTES];
        memcpy(copy, code.bytes, code.size);
        return emit_relative(writer, code.address, copy, code.size, instruction->displacement_at,
                             instruction->operand);
    }
    if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP)
        emit_conditional_jump(writer, instruction);
    else if (instruction->kind == INSTRUCTION_JUMP && instruction->branch.kind == BRANCH_DIRECT)
        emit_jump(writer, code.address, instruction->branch.target);
    else
        emit(writer, code.address, code.bytes, code.size);
    return true;
}

int detour_build(struct code function, size_t length, uint64_t address, struct detour *detour,
                 struct failure *why)
{
    struct displaced displaced;
    int result = displaced_find(function, length, &displaced, why);
    if (result < 0)
        return result;

    *detour =
        (struct detour){.entry = function.address, .displaced = displaced.size, .address = address};
    struct writer writer = {.detour = detour};
    for (size_t i = 0; i < displaced.count; i++) {
        if (!emit_moved(&writer, &displaced.instructions[i]))
            return fail(why, ERANGE, "its operand at %#" PRIx64 " is out of reach from %#" PRIx64,
                        displaced.instructions[i].operand, address);
    }
    uint64_t rest = function.address + displaced.size;
    if (displaced.falls_through)
        emit_jump(&writer, rest, rest);
    if (writer.overflowed)
        return fail(why, ENOTSUP, "its first %zu bytes need too long a detour", length);
    return 0;
}

bool detour_to_original(const struct detour *detour, uint64_t pc, uint64_t *original)
{
    for (size_t i = 0; i < detour->point_count; i++) {
        if (detour->points[i].moved == pc) {
            *original = detour->points[i].original;
            return true;
        }
    }
    return false;
}

bool detour_from_original(const struct detour *detour, uint64_t pc, uint64_t *moved)
{
    if (pc <= detour->entry || pc >= detour->entry + detour->displaced)
        return false;
    for (size_t i = 0; i < detour->point_count; i++) {
        if (detour->points[i].original == pc) {
            *moved = detour->points[i].moved;
            return true;
        }
    }
    return false;
}
