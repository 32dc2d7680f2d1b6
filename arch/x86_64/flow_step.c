/* What an instruction does to a struct pointer_flow. */
#include <capstone.h>

#include "arch/flow_values.h"

#define WORD 8

#define FAMILY(a, b, c, d, e)                                                                      \
    {                                                                                              \
        X86_REG_##a, X86_REG_##b, X86_REG_##c, X86_REG_##d, X86_REG_##e                            \
    }
#define NUMBERED(r) FAMILY(r, r##D, r##W, r##B, r##B)

/* Each general register and its parts, by DWARF's number. */
static const x86_reg NAMES[][5] = {
    FAMILY(RAX, EAX, AX, AL, AH),
    FAMILY(RDX, EDX, DX, DL, DH),
    FAMILY(RCX, ECX, CX, CL, CH),
    FAMILY(RBX, EBX, BX, BL, BH),
    FAMILY(RSI, ESI, SI, SIL, SIL),
    FAMILY(RDI, EDI, DI, DIL, DIL),
    FAMILY(RBP, EBP, BP, BPL, BPL),
    FAMILY(RSP, ESP, SP, SPL, SPL),
    NUMBERED(R8),
    NUMBERED(R9),
    NUMBERED(R10),
    NUMBERED(R11),
    NUMBERED(R12),
    NUMBERED(R13),
    NUMBERED(R14),
    NUMBERED(R15),
};

/* What a whole register holds. A part of one holds nothing known. */
static struct flow_value value_of(const struct pointer_flow *flow, x86_reg name)
{
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        if (NAMES[number][0] == name)
            return flow->registers[number];
    }
    return FLOW_NOTHING;
}

static void assign(struct pointer_flow *flow, x86_reg name, struct flow_value value)
{
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        for (size_t part = 0; part < COUNT_OF(NAMES[0]); part++) {
            if (NAMES[number][part] == name)
                flow->registers[number] = part == 0 ? value : FLOW_NOTHING;
        }
    }
}

static struct flow_value address_of(const struct pointer_flow *flow, const x86_op_mem *memory)
{
    bool is_plain = memory->index == X86_REG_INVALID && memory->segment == X86_REG_INVALID;
    return is_plain ? flow_plus(value_of(flow, memory->base), (uint64_t)memory->disp)
                    : FLOW_NOTHING;
}

/* What the instruction puts in its first operand. */
static struct flow_value result_of(const struct pointer_flow *flow, const cs_insn *decoded)
{
    const cs_x86_op *to = decoded->detail->x86.operands, *from = to + 1;
    if (decoded->detail->x86.op_count != 2)
        return FLOW_NOTHING;
    if (decoded->id == X86_INS_MOV && from->type == X86_OP_REG)
        return value_of(flow, from->reg);
    if (to->type != X86_OP_REG)
        return FLOW_NOTHING;
    if (decoded->id == X86_INS_MOV && from->type == X86_OP_MEM)
        return flow_load(flow, address_of(flow, &from->mem));
    if (decoded->id == X86_INS_LEA)
        return address_of(flow, &from->mem);
    if (decoded->id == X86_INS_ADD && from->type == X86_OP_IMM)
        return flow_plus(value_of(flow, to->reg), (uint64_t)from->imm);
    if (decoded->id == X86_INS_SUB && from->type == X86_OP_IMM)
        return flow_plus(value_of(flow, to->reg), -(uint64_t)from->imm);
    return FLOW_NOTHING;
}

static void write_memory(struct pointer_flow *flow, const cs_insn *decoded)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *to = x86->operands;
    if (decoded->id == X86_INS_XCHG && to->type != X86_OP_MEM)
        to++;
    if (decoded->id == X86_INS_PUSH)
        flow_store(flow, flow_plus(flow->registers[CPU_FRAME_SP], -(uint64_t)WORD), WORD,
                   FLOW_NOTHING);
    else if (!x86->op_count || to->type != X86_OP_MEM ||
             value_of(flow, to->mem.base).base != FLOW_STACK)
        return;
    else if (to->mem.index != X86_REG_INVALID || x86->prefix[0]) /* such as rep */
        flow_forget_spills(flow);
    else
        flow_store(flow, address_of(flow, &to->mem), to->size, result_of(flow, decoded));
}

/* Capstone 4 omits some of the registers that are written, so the first operand counts as written
 * too, and so does the accumulator of cmpxchg. */
static void execute(struct pointer_flow *flow, const struct decoder *decoder)
{
    const cs_insn *decoded = decoder->decoded;
    const cs_x86_op *first = decoded->detail->x86.operands;
    if (decoded->id == X86_INS_CMP || decoded->id == X86_INS_TEST)
        return;
    struct flow_value sp = flow->registers[CPU_FRAME_SP];
    bool has_result = decoded->detail->x86.op_count && first->type == X86_OP_REG;
    struct flow_value result = has_result ? result_of(flow, decoded) : FLOW_NOTHING;

    write_memory(flow, decoded);
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    if (cs_regs_access(decoder->handle, decoded, read, &read_count, written, &written_count))
        memset(flow->registers, 0, sizeof flow->registers);
    for (size_t i = 0; i < written_count; i++)
        assign(flow, written[i], FLOW_NOTHING);
    if (decoded->id == X86_INS_CMPXCHG)
        assign(flow, X86_REG_RAX, FLOW_NOTHING);
    if (decoded->id == X86_INS_PUSH || decoded->id == X86_INS_POP)
        flow->registers[CPU_FRAME_SP] =
            flow_plus(sp, decoded->id == X86_INS_POP ? WORD : -(uint64_t)WORD);
    if (has_result && decoded->id != X86_INS_PUSH)
        assign(flow, first->reg, result);
}

enum flow_step flow_step(struct pointer_flow *flow, const struct decoder *decoder,
                         const struct instruction *instruction)
{
    if (instruction->kind != INSTRUCTION_PINNED)
        execute(flow, decoder);
    else if (decoder->decoded->id == X86_INS_SYSCALL)
        flow_pass_call(flow);
    else
        return decoder->decoded->id == X86_INS_UD2 ? FLOW_PATH_ENDS : FLOW_LOST;
    return FLOW_GOES_ON;
}
