#include "arch/pointer_flow.h"

#include <capstone.h>

#include "base/map.h"
#include "decoder.h"

#define MOST_STEPS 200000
#define WORD 8
#define DIRECT_CALL 0xe8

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

static const struct flow_value UNKNOWN;

/* rbx, rbp, rsp and r12 to r15. */
static bool is_preserved(size_t number)
{
    return 0xf0c8 >> number & 1;
}

struct pointer_flow pointer_flow_begin(uint64_t entry, unsigned argument)
{
    static const uint8_t ARGUMENTS[CPU_REGISTER_ARGUMENTS] = {5, 4, 1, 2, 8, 9};
    struct pointer_flow flow = {.pc = entry};
    if (argument >= 1 && argument <= CPU_REGISTER_ARGUMENTS)
        flow.registers[ARGUMENTS[argument - 1]].base = FLOW_POINTER;
    return flow;
}

/* ---- One instruction */

/* What a whole register holds. A part of one holds nothing known. */
static struct flow_value value_of(const struct pointer_flow *flow, x86_reg name)
{
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        if (NAMES[number][0] == name)
            return flow->registers[number];
    }
    return UNKNOWN;
}

static void assign(struct pointer_flow *flow, x86_reg name, struct flow_value value)
{
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        for (size_t part = 0; part < COUNT_OF(NAMES[0]); part++) {
            if (NAMES[number][part] == name)
                flow->registers[number] = part == 0 ? value : UNKNOWN;
        }
    }
}

static struct flow_value plus(struct flow_value value, uint64_t distance)
{
    return value.base ? (struct flow_value){value.base, value.offset + distance} : UNKNOWN;
}

static bool are_equal(struct flow_value a, struct flow_value b)
{
    return a.base == b.base && a.offset == b.offset;
}

static struct flow_value address_of(const struct pointer_flow *flow, const x86_op_mem *memory)
{
    bool is_plain = memory->index == X86_REG_INVALID && memory->segment == X86_REG_INVALID;
    return is_plain ? plus(value_of(flow, memory->base), (uint64_t)memory->disp) : UNKNOWN;
}

static struct flow_value load(const struct pointer_flow *flow, struct flow_value address)
{
    for (const struct flow_spill *spill = flow->spills; spill < flow->spills + FLOW_SPILLS;
         spill++) {
        if (address.base == FLOW_STACK && spill->value.base && spill->at == address.offset)
            return spill->value;
    }
    return UNKNOWN;
}

static void forget_spills(struct pointer_flow *flow)
{
    memset(flow->spills, 0, sizeof flow->spills);
}

/* A write through a register that is not known to point into the frame is taken to miss it. */
static void store(struct pointer_flow *flow, struct flow_value address, size_t size,
                  struct flow_value value)
{
    if (address.base != FLOW_STACK)
        return;
    struct flow_spill *unused = NULL;
    for (struct flow_spill *spill = flow->spills; spill < flow->spills + FLOW_SPILLS; spill++) {
        if (spill->at - address.offset < size || address.offset - spill->at < WORD)
            spill->value = UNKNOWN;
        unused = spill->value.base ? unused : spill;
    }
    if (unused && value.base == FLOW_POINTER)
        *unused = (struct flow_spill){address.offset, value};
}

/* A callee may change the frame too, if it is given an address in it. */
static void pass_call(struct pointer_flow *flow)
{
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        if (is_preserved(number))
            continue;
        if (flow->registers[number].base == FLOW_STACK)
            forget_spills(flow);
        flow->registers[number] = UNKNOWN;
    }
}

/* What the instruction puts in its first operand. */
static struct flow_value result_of(const struct pointer_flow *flow, const cs_insn *decoded)
{
    const cs_x86_op *to = decoded->detail->x86.operands, *from = to + 1;
    if (decoded->detail->x86.op_count != 2)
        return UNKNOWN;
    if (decoded->id == X86_INS_MOV && from->type == X86_OP_REG)
        return value_of(flow, from->reg);
    if (to->type != X86_OP_REG)
        return UNKNOWN;
    if (decoded->id == X86_INS_MOV && from->type == X86_OP_MEM)
        return load(flow, address_of(flow, &from->mem));
    if (decoded->id == X86_INS_LEA)
        return address_of(flow, &from->mem);
    if (decoded->id == X86_INS_ADD && from->type == X86_OP_IMM)
        return plus(value_of(flow, to->reg), (uint64_t)from->imm);
    if (decoded->id == X86_INS_SUB && from->type == X86_OP_IMM)
        return plus(value_of(flow, to->reg), -(uint64_t)from->imm);
    return UNKNOWN;
}

static void write_memory(struct pointer_flow *flow, const cs_insn *decoded)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *to = x86->operands;
    if (decoded->id == X86_INS_XCHG && to->type != X86_OP_MEM)
        to++;
    if (decoded->id == X86_INS_PUSH)
        store(flow, plus(flow->registers[CPU_FRAME_SP], -(uint64_t)WORD), WORD, UNKNOWN);
    else if (!x86->op_count || to->type != X86_OP_MEM ||
             value_of(flow, to->mem.base).base != FLOW_STACK)
        return;
    else if (to->mem.index != X86_REG_INVALID || x86->prefix[0]) /* such as rep */
        forget_spills(flow);
    else
        store(flow, address_of(flow, &to->mem), to->size, result_of(flow, decoded));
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
    struct flow_value result = has_result ? result_of(flow, decoded) : UNKNOWN;

    write_memory(flow, decoded);
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    if (cs_regs_access(decoder->handle, decoded, read, &read_count, written, &written_count))
        memset(flow->registers, 0, sizeof flow->registers);
    for (size_t i = 0; i < written_count; i++)
        assign(flow, written[i], UNKNOWN);
    if (decoded->id == X86_INS_CMPXCHG)
        assign(flow, X86_REG_RAX, UNKNOWN);
    if (decoded->id == X86_INS_PUSH || decoded->id == X86_INS_POP)
        flow->registers[CPU_FRAME_SP] =
            plus(sp, decoded->id == X86_INS_POP ? WORD : -(uint64_t)WORD);
    if (has_result && decoded->id != X86_INS_PUSH)
        assign(flow, first->reg, result);
}

/* ---- All paths */

struct search {
    const struct flow_code *code;
    struct decoder decoder;
    struct map states; /* what holds on every path so far, by the instruction's address */
    VEC(uint64_t) waiting;
    uint64_t frame_address;
    struct pointer_flow found; /* its pc is 0 until the frame's instruction is reached */
    uint64_t callee;
};

/* Returns whether that made it unknown. */
static bool merge(struct flow_value *known, struct flow_value other)
{
    if (!known->base || are_equal(*known, other))
        return false;
    *known = UNKNOWN;
    return true;
}

static void arrive(struct search *search, uint64_t pc, const struct pointer_flow *flow)
{
    struct pointer_flow *known = map_insert(&search->states, pc);
    bool has_changed = !known->pc;
    if (!known->pc)
        *known = *flow;
    known->pc = pc;
    for (size_t number = 0; number < COUNT_OF(NAMES); number++)
        has_changed |= merge(&known->registers[number], flow->registers[number]);
    for (struct flow_spill *spill = known->spills; spill < known->spills + FLOW_SPILLS; spill++)
        has_changed |= merge(&spill->value, load(flow, (struct flow_value){FLOW_STACK, spill->at}));
    if (has_changed)
        VEC_PUSH(&search->waiting, pc);
}

/* A computed jump that leaves no frame is a tail call. Any other may lead anywhere. */
static bool jump(struct search *search, struct branch branch, const struct pointer_flow *flow)
{
    struct flow_value sp = flow->registers[CPU_FRAME_SP];
    if (branch.kind != BRANCH_DIRECT)
        return sp.base == FLOW_STACK && sp.offset == 0;
    if (branch.target)
        arrive(search, branch.target, flow);
    return true;
}

static void note_if_wanted(struct search *search, const struct instruction *instruction,
                           const struct pointer_flow *flow)
{
    bool is_in_call = instruction->kind == INSTRUCTION_CALL &&
                      search->frame_address == flow->pc + instruction->code.size - 1;
    if (!is_in_call && search->frame_address != flow->pc)
        return;
    search->found = *flow;
    search->found.is_in_call = is_in_call;
    search->callee =
        is_in_call && instruction->branch.kind == BRANCH_DIRECT ? instruction->branch.target : 0;
}

/* Passes the state at an instruction on to those that may follow it. False if they are unknown. */
static bool step(struct search *search, uint64_t pc)
{
    const struct flow_code *code = search->code;
    struct pointer_flow flow = *(struct pointer_flow *)map_find(&search->states, pc);
    if (pc - code->text.address >= code->text.size)
        return false;
    struct code rest = code_skip(code->text, pc - code->text.address);
    struct instruction instruction;
    if (!decoder_next(&search->decoder, &rest, &instruction))
        return false;
    note_if_wanted(search, &instruction, &flow);
    switch (instruction.kind) {
    case INSTRUCTION_RETURN:
    case INSTRUCTION_BREAKPOINT:
        return true;
    case INSTRUCTION_JUMP:
        return jump(search, instruction.branch, &flow);
    case INSTRUCTION_CONDITIONAL_JUMP:
        jump(search, instruction.branch, &flow);
        break;
    case INSTRUCTION_CALL:
        if (instruction.branch.kind == BRANCH_DIRECT &&
            code->never_returns(code->context, instruction.branch.target))
            return true;
        pass_call(&flow);
        break;
    case INSTRUCTION_PINNED:
        if (search->decoder.decoded->id != X86_INS_SYSCALL)
            return search->decoder.decoded->id == X86_INS_UD2;
        pass_call(&flow);
        break;
    case INSTRUCTION_ODD_BRANCH:
        return false;
    default:
        execute(&flow, &search->decoder);
    }
    arrive(search, rest.address, &flow);
    return true;
}

bool pointer_flow_advance(struct pointer_flow *flow, const struct flow_code *code,
                          uint64_t frame_address)
{
    if (!flow->pc)
        return false;
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        if (flow->registers[number].base == FLOW_STACK)
            flow->registers[number] = UNKNOWN;
    }
    flow->registers[CPU_FRAME_SP] = (struct flow_value){FLOW_STACK, 0};
    forget_spills(flow);

    struct search search = {code, .states = MAP_OF(struct pointer_flow),
                            .frame_address = frame_address};
    decoder_open(&search.decoder);
    arrive(&search, flow->pc, flow);
    bool is_sound = true;
    for (size_t steps = 0; is_sound && search.waiting.count; steps++)
        is_sound =
            steps < MOST_STEPS && step(&search, search.waiting.items[--search.waiting.count]);
    decoder_close(&search.decoder);
    map_clear(&search.states);
    VEC_FREE(&search.waiting);

    *flow = search.found;
    flow->pc = search.callee;
    return is_sound && search.found.pc;
}

bool pointer_flow_read(const struct pointer_flow *flow, const struct flow_code *code,
                       const struct frame_registers *registers, uint64_t *pointer)
{
    for (size_t number = 0; number < COUNT_OF(NAMES); number++) {
        struct flow_value value = flow->registers[number];
        if (value.base == FLOW_POINTER && (is_preserved(number) || !flow->is_in_call)) {
            *pointer = registers->value[number] - value.offset;
            return true;
        }
    }
    struct pointer_flow after = *flow;
    if (flow->is_in_call)
        pass_call(&after);
    struct flow_value sp = flow->registers[CPU_FRAME_SP];
    for (const struct flow_spill *spill = after.spills; spill < after.spills + FLOW_SPILLS;
         spill++) {
        uint64_t word, address = registers->value[CPU_FRAME_SP] - sp.offset + spill->at;
        if (sp.base == FLOW_STACK && spill->value.base &&
            code->read_word(code->context, address, &word)) {
            *pointer = word - spill->value.offset;
            return true;
        }
    }
    return false;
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

uint64_t code_direct_call_target(struct code before_return)
{
    int32_t distance;
    if (before_return.size != DIRECT_CALL_BYTES || before_return.bytes[0] != DIRECT_CALL)
        return 0;
    memcpy(&distance, before_return.bytes + 1, sizeof distance);
    return before_return.address + DIRECT_CALL_BYTES + (uint64_t)(int64_t)distance;
}
