/* A register_set has a bit for each of x0 to x30. */
#include "arch/flow.h"

#include "arch/instruction.h"

bool constants_have_result(register_set constants)
{
    return constants & 1;
}

register_set constants_after_call(register_set before, bool result_is_constant)
{
    return (before & (register_set)PRESERVED_REGISTER_MASK) | result_is_constant;
}

static bool is_constant(register_set constants, uint32_t number)
{
    return number == ZERO_REGISTER || constants >> number & 1;
}

/* Whether it is one of the forms of mov, in either size, and its source is a constant. */
static bool moves_constant(uint32_t word, register_set constants)
{
    if (matches(word, 0x7f800000, 0x72800000)) /* movk */
        return is_constant(constants, field(word, 4, 0));
    if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) /* orr of a register and zero */
        return is_constant(constants, field(word, 20, 16));
    return matches(word, 0x3f800000, 0x12800000) || /* movn and movz */
           matches(word, 0x7f8003e0, 0x320003e0);   /* orr of a number and zero */
}

static register_set track_constants(const struct instruction *instruction, register_set constants)
{
    uint32_t word = instruction->detail.word;
    if (moves_constant(word, constants) && field_rd(word) != ZERO_REGISTER)
        return constants | 1U << field_rd(word);
    return constants & ~instruction->detail.effects.written;
}

struct basic_block code_read_block(struct code code, register_set constants)
{
    struct basic_block block = {BLOCK_UNREADABLE, .constants = constants};
    struct decoder decoder;
    struct instruction instruction = {0};
    decoder_open(&decoder);
    while (decoder_next(&decoder, &code, &instruction) &&
           !instruction_ends_block(&instruction, &block.end))
        block.constants = track_constants(&instruction, block.constants);
    decoder_close(&decoder);
    block.branch = instruction.branch;
    block.next = code.address;
    return block;
}

/* Offsets count from the caller's stack pointer, which is also where its arguments start. */
struct frame_walk {
    int64_t sp, fp;
    bool has_fp;
    bool stores_return_address; /* outside the stack */
    bool takes_callers_sp;
    bool has_selected_clone;
    struct stack_use use;
};

/* False if the register is not known to point into the stack. */
static bool offset_of(const struct frame_walk *walk, int number, int64_t *offset)
{
    *offset = number == CPU_FRAME_SP ? walk->sp : walk->fp;
    return number == CPU_FRAME_SP || (number == CPU_FRAME_FP && walk->has_fp);
}

static void note_access(struct frame_walk *walk, const struct access *access)
{
    int64_t base;
    if (offset_of(walk, access->base, &base))
        walk->use.reads_arguments |= access->size && base + access->offset >= 0;
    else if (access->stores)
        walk->stores_return_address |=
            access->registers[0] == CPU_FRAME_LR || access->registers[1] == CPU_FRAME_LR;
}

/* False if the stack pointer is no longer known. */
static bool track_frame(struct frame_walk *walk, const struct instruction *instruction)
{
    const struct effects *effects = &instruction->detail.effects;
    note_access(walk, &effects->access);
    /* vfork() leaves its return address in x30, where the child cannot overwrite it. */
    walk->use.keeps_return_address |=
        walk->has_selected_clone && instruction->detail.word == A64_SVC_0;
    if (effects_write(effects, 8))
        walk->has_selected_clone = selects_clone(instruction->detail.word);

    int64_t value = 0;
    int to = effects->copy.to;
    if (to != NO_REGISTER && !offset_of(walk, effects->copy.from, &value))
        to = NO_REGISTER;
    value += effects->copy.plus;
    if (effects_write(effects, CPU_FRAME_FP)) {
        walk->has_fp = to == CPU_FRAME_FP;
        walk->fp = value;
    }
    if (to == CPU_FRAME_SP) {
        walk->sp = value;
    } else if (to != NO_REGISTER && value == 0) {
        walk->takes_callers_sp = true;
        /* With no frame it has no other use for that. glibc's setjmp() hides x30 as it stores it.
         */
        walk->use.keeps_return_address |= walk->sp == 0;
    }
    return to == CPU_FRAME_SP || !effects_write(effects, CPU_FRAME_SP);
}

struct stack_use code_stack_use(struct code function)
{
    struct frame_walk walk = {0};
    struct decoder decoder;
    struct instruction instruction;
    enum block_end end = BLOCK_MAY_JUMP;
    decoder_open(&decoder);
    while (decoder_next(&decoder, &function, &instruction)) {
        if (instruction_ends_block(&instruction, &end) && end == BLOCK_JUMPS && walk.sp == 0 &&
            instruction.branch.kind == BRANCH_DIRECT)
            walk.use.tail_call = instruction.branch.target;
        if (end != BLOCK_MAY_JUMP || !track_frame(&walk, &instruction))
            break;
    }
    decoder_close(&decoder);
    bool calls_with_no_frame = end == BLOCK_CALLS && walk.sp == 0;
    walk.use.keeps_return_address |=
        walk.stores_return_address && (walk.takes_callers_sp || calls_with_no_frame);
    return walk.use;
}
