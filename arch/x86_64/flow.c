#include "arch/flow.h"

#include <capstone.h>

#include "arch/instruction.h"

#define WORD 8

/* The general registers, each with the names of its parts. The first is the result's,
 * and the first CALLER_SAVED are those that a call may change. */
#define CALLER_SAVED 9
static const x86_reg REGISTERS[][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
};

/* The set of just the register that has a part of this name; empty for any other kind. */
static register_set set_of(unsigned name)
{
    for (size_t i = 0; name != X86_REG_INVALID && i < COUNT_OF(REGISTERS); i++) {
        for (size_t part = 0; part < COUNT_OF(REGISTERS[i]); part++) {
            if (REGISTERS[i][part] == name)
                return 1U << i;
        }
    }
    return 0;
}

bool constants_have_result(register_set constants)
{
    return constants & 1;
}

register_set constants_after_call(register_set before, bool result_is_constant)
{
    return before >> CALLER_SAVED << CALLER_SAVED | result_is_constant;
}

/* The registers that the instruction last decoded writes. */
static register_set written_by(const struct decoder *decoder)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    register_set set = 0;
    if (cs_regs_access(decoder->handle, decoder->decoded, read, &read_count, written,
                       &written_count) != CS_ERR_OK)
        return ~set;
    for (size_t i = 0; i < written_count; i++)
        set |= set_of(written[i]);
    return set;
}

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
    return operand->type == X86_OP_REG && operand->reg == name;
}

static register_set track_constants(const struct decoder *decoder, register_set constants)
{
    const cs_insn *decoded = decoder->decoded;
    const cs_x86_op *to = decoded->detail->x86.operands, *from = to + 1;
    /* Writing 4 bytes of a register clears the rest of it, but writing fewer does not. */
    if (decoded->detail->x86.op_count == 2 && to->type == X86_OP_REG && to->size >= 4) {
        bool is_constant =
            from->type == X86_OP_IMM || (from->type == X86_OP_REG && constants & set_of(from->reg));
        if ((decoded->id == X86_INS_MOV && is_constant) ||
            (decoded->id == X86_INS_XOR && is_register(from, to->reg)))
            return constants | set_of(to->reg);
    }
    /* Capstone does not list all that these two write. */
    if (decoded->id == X86_INS_SYSCALL || decoded->id == X86_INS_CMPXCHG)
        constants = constants_after_call(constants, false);
    return constants & ~written_by(decoder);
}

/* The last word that was loaded from a fixed address, and the register that still holds it. */
struct load {
    uint64_t address;
    register_set holder;
};

static struct load track_load(const struct decoder *decoder, const struct instruction *instruction,
                              struct load last)
{
    const cs_x86_op *to = decoder->decoded->detail->x86.operands;
    if (decoder->decoded->id == X86_INS_MOV && instruction->detail.displacement_at &&
        to->type == X86_OP_REG && to->size == WORD)
        return (struct load){instruction->detail.operand, set_of(to->reg)};
    last.holder &= ~written_by(decoder);
    return last;
}

struct basic_block code_read_block(struct code code, register_set constants)
{
    struct basic_block block = {BLOCK_UNREADABLE, .constants = constants};
    struct decoder decoder;
    struct instruction instruction = {0};
    struct load load = {0};
    decoder_open(&decoder);
    while (decoder_next(&decoder, &code, &instruction) &&
           !instruction_ends_block(&instruction, &block.end)) {
        block.constants = track_constants(&decoder, block.constants);
        load = track_load(&decoder, &instruction, load);
    }
    block.branch = instruction.branch;
    block.next = code.address;
    if (block.end == BLOCK_CALLS || block.end == BLOCK_JUMPS) {
        const cs_x86_op *to = decoder.decoded->detail->x86.operands;
        if (to->type == X86_OP_REG && load.holder & set_of(to->reg)) {
            block.branch.kind = BRANCH_POINTER;
            block.branch.target = load.address;
        }
    }
    decoder_close(&decoder);
    return block;
}

/* Offsets count from the return address, so the caller's stack pointer is at WORD. */
struct frame_walk {
    int64_t sp, fp;
    bool has_fp;
    bool reads_return_address, takes_callers_sp;
    struct stack_use use;
};

static void note_operand(struct frame_walk *walk, const cs_insn *decoded, const cs_x86_op *operand)
{
    const x86_op_mem *memory = &operand->mem;
    if (operand->type != X86_OP_MEM || memory->index != X86_REG_INVALID ||
        (memory->base != X86_REG_RSP && !(memory->base == X86_REG_RBP && walk->has_fp)))
        return;
    int64_t offset = (memory->base == X86_REG_RSP ? walk->sp : walk->fp) + memory->disp;
    if (decoded->id == X86_INS_LEA) {
        walk->takes_callers_sp |= offset == WORD;
    } else {
        walk->reads_return_address |= offset == 0;
        walk->use.reads_arguments |= offset >= WORD;
    }
}

/* False if the stack pointer is no longer known. */
static bool track_frame(struct frame_walk *walk, const struct decoder *decoder)
{
    const cs_insn *decoded = decoder->decoded;
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *to = x86->operands, *from = to + 1;
    for (size_t i = 0; i < x86->op_count; i++)
        note_operand(walk, decoded, &x86->operands[i]);

    if (written_by(decoder) & set_of(X86_REG_RBP))
        walk->has_fp = false;
    bool adjusts_sp =
        x86->op_count == 2 && is_register(to, X86_REG_RSP) && from->type == X86_OP_IMM;
    if (decoded->id == X86_INS_MOV && is_register(from, X86_REG_RSP)) {
        walk->takes_callers_sp |= walk->sp == 0;
        if (is_register(to, X86_REG_RBP)) {
            walk->fp = walk->sp;
            walk->has_fp = true;
        }
    } else if (decoded->id == X86_INS_PUSH) {
        walk->sp -= WORD;
    } else if (decoded->id == X86_INS_POP) {
        walk->use.keeps_return_address |= walk->sp == 0;
        walk->sp += WORD;
    } else if (adjusts_sp && (decoded->id == X86_INS_ADD || decoded->id == X86_INS_SUB)) {
        walk->sp += decoded->id == X86_INS_ADD ? from->imm : -from->imm;
    } else {
        return !(written_by(decoder) & set_of(X86_REG_RSP));
    }
    return true;
}

struct stack_use code_stack_use(struct code function)
{
    struct frame_walk walk = {0};
    struct decoder decoder;
    struct instruction instruction;
    decoder_open(&decoder);
    while (decoder_next(&decoder, &function, &instruction)) {
        enum block_end end = BLOCK_MAY_JUMP;
        if (instruction_ends_block(&instruction, &end) && end == BLOCK_JUMPS && walk.sp == 0 &&
            instruction.branch.kind == BRANCH_DIRECT)
            walk.use.tail_call = instruction.branch.target;
        if (end != BLOCK_MAY_JUMP ||
            (instruction.kind != INSTRUCTION_NOP && !track_frame(&walk, &decoder)))
            break;
    }
    decoder_close(&decoder);
    walk.use.keeps_return_address |= walk.reads_return_address && walk.takes_callers_sp;
    return walk.use;
}
