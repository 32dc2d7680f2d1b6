#include "arch/instruction.h"

#include <capstone.h>
#include <stdatomic.h>
#include <string.h>

#define OPERAND_SIZE_PREFIX 0x66
#define EVEX_PREFIX 0x62
#define TWO_BYTE_OPCODE 0x0f
#define MODRM_BASE_MASK 0xc7
#define MODRM_RIP_RELATIVE 0x05

/* Capstone builds a table of all instructions for each handle, which takes longer than decoding
 * most functions. So a decoder leaves its handle here for the next. */
static _Atomic csh spare_handle;

/* Capstone fails here only when memory runs out, which aborts everywhere else too. */
void decoder_open(struct decoder *decoder)
{
    decoder->handle = atomic_exchange(&spare_handle, 0);
    if (!decoder->handle && cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK)
        abort();
    cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder->decoded = cs_malloc(decoder->handle);
    if (!decoder->decoded)
        abort();
}

void decoder_close(struct decoder *decoder)
{
    cs_free(decoder->decoded, 1);
    csh surplus = atomic_exchange(&spare_handle, decoder->handle);
    if (surplus)
        cs_close(&surplus);
}

static bool in_group(const cs_insn *decoded, uint8_t group)
{
    return memchr(decoded->detail->groups, group, decoded->detail->groups_count) != NULL;
}

static enum instruction_kind kind_of_jump(const cs_insn *decoded)
{
    /* Intel ignores this prefix on a jump; AMD cuts the target to 16 bits. */
    if (decoded->detail->x86.prefix[2] == OPERAND_SIZE_PREFIX)
        return INSTRUCTION_ODD_BRANCH;
    return decoded->id == X86_INS_JMP ? INSTRUCTION_JUMP : INSTRUCTION_CONDITIONAL_JUMP;
}

static enum instruction_kind kind_of(const cs_insn *decoded)
{
    switch (decoded->id) {
    case X86_INS_NOP:
        return INSTRUCTION_NOP;
    case X86_INS_ENDBR64:
        return INSTRUCTION_LANDING_PAD;
    case X86_INS_INT3:
        return INSTRUCTION_BREAKPOINT;
    case X86_INS_RET:
        return INSTRUCTION_RETURN;
    case X86_INS_CALL:
    case X86_INS_LCALL:
        return INSTRUCTION_CALL;
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_JCXZ:
    case X86_INS_JECXZ:
    case X86_INS_JRCXZ:
    case X86_INS_XBEGIN:
    case X86_INS_LJMP:
        return INSTRUCTION_ODD_BRANCH;
    case X86_INS_SYSCALL:
    case X86_INS_SYSENTER:
    case X86_INS_HLT:
    case X86_INS_UD0:
    case X86_INS_UD2:
#if CS_API_MAJOR >= 5
    case X86_INS_UD1:
#else
    case X86_INS_UD2B: /* the older name of ud1 */
#endif
        return INSTRUCTION_PINNED;
    default:
        break;
    }
    /* Capstone 4 gives some AVX-512 instructions a wrong length. */
    if (decoded->bytes[0] == EVEX_PREFIX)
        return INSTRUCTION_PINNED;
    if (in_group(decoded, CS_GRP_JUMP))
        return kind_of_jump(decoded);
    if (in_group(decoded, CS_GRP_INT) || in_group(decoded, CS_GRP_IRET) ||
        in_group(decoded, CS_GRP_RET))
        return INSTRUCTION_PINNED;
    return INSTRUCTION_PLAIN;
}

/* Capstone 4 can misreport the displacement's place and size, so they are taken from the ModRM
 * byte, which it always follows, and checked against the decoded value. */
static bool find_displacement(const cs_insn *decoded, const x86_op_mem *memory,
                              struct instruction *instruction)
{
    size_t modrm_at = decoded->detail->x86.encoding.modrm_offset;
    int32_t displacement;
    if (memory->base != X86_REG_RIP || modrm_at == 0 ||
        modrm_at + 1 + sizeof displacement > decoded->size ||
        (decoded->bytes[modrm_at] & MODRM_BASE_MASK) != MODRM_RIP_RELATIVE)
        return false;
    memcpy(&displacement, decoded->bytes + modrm_at + 1, sizeof displacement);
    instruction->detail.displacement_at = modrm_at + 1;
    instruction->detail.operand =
        decoded->address + decoded->size + (uint64_t)(int64_t)displacement;
    return displacement == memory->disp;
}

/* False if there is an operand relative to the pc that could not be adjusted. */
static bool find_relative_operand(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
        if (op->type == X86_OP_MEM && (op->mem.base == X86_REG_RIP || op->mem.base == X86_REG_EIP))
            return find_displacement(decoded, &op->mem, instruction);
    }
    return true;
}

static struct branch branch_of(const cs_insn *decoded, const struct instruction *instruction)
{
    struct branch branch = {.address = decoded->address,
                            .kind = BRANCH_UNKNOWN,
                            .is_call = instruction->kind == INSTRUCTION_CALL};
    const cs_x86_op *op = decoded->detail->x86.operands;
    if (op->type == X86_OP_IMM) {
        branch.kind = BRANCH_DIRECT;
        branch.target = (uint64_t)op->imm;
    } else if (op->type == X86_OP_MEM && op->mem.segment != X86_REG_FS &&
               op->mem.segment != X86_REG_GS && op->mem.index == X86_REG_INVALID &&
               (instruction->detail.displacement_at || op->mem.base == X86_REG_INVALID)) {
        branch.kind = BRANCH_POINTER;
        branch.target = instruction->detail.displacement_at ? instruction->detail.operand
                                                            : (uint64_t)op->mem.disp;
        branch.is_absolute = !instruction->detail.displacement_at;
    }
    return branch;
}

bool decoder_next(struct decoder *decoder, struct code *rest, struct instruction *instruction)
{
    struct code after = *rest;
    cs_insn *decoded = decoder->decoded;
    if (rest->size == 0 ||
        !cs_disasm_iter(decoder->handle, &after.bytes, &after.size, &after.address, decoded))
        return false;

    *instruction = (struct instruction){.code = {rest->address, rest->bytes, decoded->size},
                                        .kind = kind_of(decoded)};
    memcpy(instruction->mnemonic, decoded->mnemonic,
           strnlen(decoded->mnemonic, sizeof instruction->mnemonic - 1));
    instruction->always_traps =
        decoded->id == X86_INS_INT3 || decoded->id == X86_INS_UD2 || decoded->id == X86_INS_HLT;
    if (!find_relative_operand(decoded, instruction))
        instruction->kind = INSTRUCTION_PINNED;
    if (instruction_branches(instruction))
        instruction->branch = branch_of(decoded, instruction);
    if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP) {
        const uint8_t *opcode = decoded->detail->x86.opcode;
        instruction->detail.condition = opcode[opcode[0] == TWO_BYTE_OPCODE] & 0x0f;
    }
    *rest = after;
    return true;
}
