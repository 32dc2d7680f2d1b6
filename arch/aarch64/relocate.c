/* Every branch that is added is direct. One through a register would clobber that, and under BTI
 * could not land in the middle of a function. */
#include "arch/relocate.h"

#include <errno.h>
#include <inttypes.h>

#define B 0x14000000
#define ADRP 0x90000000
#define ADD_IMMEDIATE 0x91000000

static void emit(struct writer *writer, uint64_t original, uint32_t word)
{
    writer_emit(writer, original, &word, sizeof word);
}

/* The pc-relative instruction with as much of the distance from `pc` to `target` as it holds. */
static uint32_t with_target(uint32_t word, uint64_t pc, uint64_t target)
{
    uint64_t distance = target - pc;
    if (is_adr_or_adrp(word)) {
        distance = bit(word, 31) ? target / ADRP_PAGE - pc / ADRP_PAGE : distance;
        return (word & 0x9f00001f) | (uint32_t)((distance & 3) << 29 | (distance << 3 & 0xffffe0));
    }
    uint32_t mask = is_b_or_bl(word) ? 0x3ffffff : is_tbz(word) ? 0x7ffe0 : 0xffffe0;
    return (word & ~mask) | ((uint32_t)(distance / INSTRUCTION_SIZE << __builtin_ctz(mask)) & mask);
}

/* Appends a pc-relative instruction that refers to `target`. False if that is out of reach. */
static bool emit_relative(struct writer *writer, uint64_t original, uint32_t word, uint64_t target)
{
    uint64_t pc = writer_address(writer);
    word = with_target(word, pc, target);
    if (relative_target(word, pc) != target)
        return false;
    emit(writer, original, word);
    return true;
}

/* Branches over a `b` on the opposite condition. A thread at that `b` has taken the branch, so its
 * original address is the target. */
static bool emit_far_conditional(struct writer *writer, uint64_t original, uint32_t word,
                                 uint64_t target)
{
    uint32_t opposite = word ^ (is_b_cond(word) ? 1 : 1U << 24);
    emit(writer, original, with_target(opposite, 0, 2 * INSTRUCTION_SIZE));
    return emit_relative(writer, target, B, target);
}

/* In the sequences below, each instruction stands for the original one. A thread that is moved back
 * from the middle has changed only the register that the original writes without reading it. */

static bool emit_page(struct writer *writer, uint64_t original, uint32_t rd, uint64_t target)
{
    return emit_relative(writer, original, ADRP | rd, align_down(target, ADRP_PAGE));
}

static bool emit_far_address(struct writer *writer, uint64_t original, uint32_t rd, uint64_t target)
{
    if (!emit_page(writer, original, rd, target))
        return false;
    emit(writer, original, ADD_IMMEDIATE | (uint32_t)(target % ADRP_PAGE) << 10 | rd << 5 | rd);
    return true;
}

/* The register that is loaded holds the address first. A vector register cannot. */
static bool emit_far_load(struct writer *writer, uint64_t original, uint32_t word, uint64_t target)
{
    /* ldr w, ldr x and ldrsw, with an offset that counts in units of their size. */
    static const uint32_t LOADS[] = {0xb9400000, 0xf9400000, 0xb9800000};
    uint32_t opc = field(word, 31, 30), rt = field(word, 4, 0), size = opc == 1 ? 8 : 4;
    if (bit(word, 26))
        return false;
    if (opc == 3 || rt == ZERO_REGISTER) { /* a prefetch, or a load that keeps nothing */
        emit(writer, original, A64_NOP);
        return true;
    }
    bool is_aligned = target % size == 0;
    if (!(is_aligned ? emit_page : emit_far_address)(writer, original, rt, target))
        return false;
    uint32_t offset = is_aligned ? (uint32_t)(target % ADRP_PAGE) / size : 0;
    emit(writer, original, LOADS[opc] | offset << 10 | rt << 5 | rt);
    return true;
}

/* False if the target is out of reach. */
static bool emit_moved(struct writer *writer, const struct instruction *instruction,
                       uint64_t target)
{
    uint32_t word = instruction->detail.word;
    uint64_t original = instruction->code.address;
    if (instruction->kind == INSTRUCTION_JUMP)
        return emit_relative(writer, original, B, target);
    if (emit_relative(writer, original, word, target))
        return true;
    if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP)
        return emit_far_conditional(writer, original, word, target);
    if (is_load_literal(word))
        return emit_far_load(writer, original, word, target);
    if (field_rd(word) != ZERO_REGISTER)
        return emit_far_address(writer, original, field(word, 4, 0), target);
    emit(writer, original, A64_NOP);
    return true;
}

static bool reads_displaced(const struct detour *detour, uint32_t word, uint64_t target)
{
    uint32_t opc = field(word, 31, 30);
    uint64_t size = bit(word, 26) ? 4U << opc : opc == 1 ? 8 : 4;
    return is_load_literal(word) && target < detour->entry + detour->displaced &&
           target + size > detour->entry;
}

int relocate_instruction(struct writer *writer, const struct instruction *instruction,
                         struct failure *why)
{
    uint32_t word = instruction->detail.word;
    if (instruction->kind == INSTRUCTION_LANDING_PAD)
        return fail(why, ENOTSUP, "its `bti` must stay where indirect branches land");
    if (!is_b_or_bl(word) && !is_b_cond(word) && !is_cbz(word) && !is_tbz(word) &&
        !is_adr_or_adrp(word) && !is_load_literal(word)) {
        emit(writer, instruction->code.address, word);
        return 0;
    }
    uint64_t target = relative_target(word, instruction->code.address);
    if (reads_displaced(writer->detour, word, target))
        return fail(why, ENOTSUP, "it reads its own first bytes");
    if (!emit_moved(writer, instruction, target))
        return fail(why, ERANGE, "its operand at %#" PRIx64 " is out of reach from %#" PRIx64,
                    target, writer->detour->address);
    return 0;
}

bool relocate_jump_back(struct writer *writer, uint64_t rest)
{
    return emit_relative(writer, rest, B, rest);
}
