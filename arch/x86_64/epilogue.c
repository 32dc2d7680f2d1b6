#include "arch/epilogue.h"

#include <capstone.h>

#define WORD 8
#define STACK_ALIGNMENT 16

/* The registers that a call preserves, as capstone and as DWARF number them. */
static const struct {
    x86_reg name;
    int number;
} PRESERVED[] = {
    {X86_REG_RBX, 3},  {X86_REG_RBP, CPU_FRAME_FP}, {X86_REG_R12, 12},
    {X86_REG_R13, 13}, {X86_REG_R14, 14},           {X86_REG_R15, 15},
};

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
    return operand->type == X86_OP_REG && operand->reg == name;
}

static bool writes(const struct decoder *decoder, x86_reg whole, x86_reg half)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (cs_regs_access(decoder->handle, decoder->decoded, read, &read_count, written,
                       &written_count) != CS_ERR_OK)
        return true;
    for (size_t i = 0; i < written_count; i++) {
        if (written[i] == whole || written[i] == half)
            return true;
    }
    return false;
}

static bool move_sp(struct epilogue *epilogue, int64_t by)
{
    if (by < -LARGEST_FRAME || by > LARGEST_FRAME)
        return false;
    epilogue->layout.return_address += (int32_t)by;
    return abs(epilogue->layout.return_address) <= LARGEST_FRAME;
}

static bool set_sp_from_fp(struct epilogue *epilogue, int64_t offset)
{
    epilogue->layout = (struct frame_layout){.base = CPU_FRAME_FP};
    return !epilogue->has_changed_fp && move_sp(epilogue, offset);
}

static bool pop(struct epilogue *epilogue, x86_reg name)
{
    for (size_t i = 0; i < COUNT_OF(PRESERVED); i++) {
        if (PRESERVED[i].name != name)
            continue;
        epilogue->layout.saved |= UINT64_C(1) << PRESERVED[i].number;
        epilogue->layout.offsets[PRESERVED[i].number] = epilogue->layout.return_address;
    }
    epilogue->has_changed_fp |= name == X86_REG_RBP;
    return name != X86_REG_RSP && move_sp(epilogue, WORD);
}

/* Applies an instruction that is no branch. False if the stack pointer is no longer known. */
static bool track_stack(struct epilogue *epilogue, const struct decoder *decoder)
{
    unsigned id = decoder->decoded->id;
    const cs_x86 *x86 = &decoder->decoded->detail->x86;
    const cs_x86_op *to = x86->operands, *from = to + 1;
    if (id == X86_INS_PUSH)
        return move_sp(epilogue, -WORD);
    if (id == X86_INS_POP)
        return pop(epilogue, to->type == X86_OP_REG ? to->reg : X86_REG_INVALID);
    if (id == X86_INS_LEAVE)
        return set_sp_from_fp(epilogue, 0) && pop(epilogue, X86_REG_RBP);
    if (x86->op_count != 2 || !is_register(to, X86_REG_RSP)) {
        epilogue->has_changed_fp |= writes(decoder, X86_REG_RBP, X86_REG_EBP);
        return !writes(decoder, X86_REG_RSP, X86_REG_ESP);
    }
    if ((id == X86_INS_ADD || id == X86_INS_SUB) && from->type == X86_OP_IMM)
        return move_sp(epilogue, id == X86_INS_ADD ? from->imm : -from->imm);
    if (id == X86_INS_MOV && is_register(from, X86_REG_RBP))
        return set_sp_from_fp(epilogue, 0);
    if (id != X86_INS_LEA || from->mem.index != X86_REG_INVALID)
        return false;
    return from->mem.base == X86_REG_RBP
               ? set_sp_from_fp(epilogue, from->mem.disp)
               : from->mem.base == X86_REG_RSP && move_sp(epilogue, from->mem.disp);
}

/* The stack is aligned at every call, so a return address lies one word off that alignment. A path
 * fails this test if it ran into the next function after a call that never returns, or if it is at
 * the jump of a switch, which otherwise looks like a tail call. */
static bool is_at_return_address(const struct frame_layout *layout)
{
    if (layout->base == CPU_FRAME_FP)
        return layout->return_address == WORD && layout->saved >> CPU_FRAME_FP & 1;
    return layout->return_address % STACK_ALIGNMENT == WORD;
}

struct epilogue epilogue_begin(void)
{
    return (struct epilogue){.layout.base = CPU_FRAME_SP};
}

enum epilogue_step epilogue_step(struct epilogue *epilogue, const struct decoder *decoder,
                                 const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_CALL || track_stack(epilogue, decoder)
               ? EPILOGUE_GOES_ON
               : EPILOGUE_LOST;
}

bool epilogue_finish(const struct epilogue *epilogue, struct frame_layout *layout)
{
    *layout = epilogue->layout;
    layout->caller_sp = layout->return_address + WORD;
    return is_at_return_address(layout);
}
