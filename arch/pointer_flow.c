#include "arch/pointer_flow.h"

#include "arch/flow_values.h"
#include "base/map.h"

#define MOST_STEPS 200000

struct pointer_flow pointer_flow_begin(uint64_t entry, unsigned argument)
{
    static const uint8_t ARGUMENTS[CPU_REGISTER_ARGUMENTS] = {ARGUMENT_REGISTERS};
    struct pointer_flow flow = {.pc = entry};
    if (argument >= 1 && argument <= CPU_REGISTER_ARGUMENTS)
        flow.registers[ARGUMENTS[argument - 1]].base = FLOW_POINTER;
    return flow;
}

struct search {
    const struct flow_code *code;
    struct decoder decoder;
    struct map states; /* what holds on every path so far, by the instruction's address */
    VEC(uint64_t) waiting;
    uint64_t frame_address;
    struct pointer_flow found; /* its pc is 0 until the frame's instruction is reached */
    uint64_t callee;
};

static bool are_equal(struct flow_value a, struct flow_value b)
{
    return a.base == b.base && a.offset == b.offset;
}

/* Returns whether that made it unknown. */
static bool merge(struct flow_value *known, struct flow_value other)
{
    if (!known->base || are_equal(*known, other))
        return false;
    *known = FLOW_NOTHING;
    return true;
}

static void arrive(struct search *search, uint64_t pc, const struct pointer_flow *flow)
{
    struct pointer_flow *known = map_insert(&search->states, pc);
    bool has_changed = !known->pc;
    if (!known->pc)
        *known = *flow;
    known->pc = pc;
    for (size_t number = 0; number < CPU_FRAME_REGISTERS; number++)
        has_changed |= merge(&known->registers[number], flow->registers[number]);
    for (struct flow_spill *spill = known->spills; spill < known->spills + FLOW_SPILLS; spill++)
        has_changed |=
            merge(&spill->value, flow_load(flow, (struct flow_value){FLOW_STACK, spill->at}));
    if (has_changed)
        VEC_PUSH(&search->waiting, pc);
}

/* A computed jump that leaves no frame is a tail call. Any other may lead anywhere. */
static bool jump(struct search *search, const struct instruction *instruction,
                 const struct pointer_flow *flow)
{
    struct flow_value sp = flow->registers[CPU_FRAME_SP];
    if (!instruction_has_fixed_target(instruction))
        return sp.base == FLOW_STACK && sp.offset == 0;
    if (instruction->branch.target)
        arrive(search, instruction->branch.target, flow);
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
        is_in_call && instruction_has_fixed_target(instruction) ? instruction->branch.target : 0;
}

/* Passes the state at an instruction on to those that may follow it. False if they are unknown. */
static bool step(struct search *search, uint64_t pc)
{
    const struct flow_code *code = search->code;
    struct pointer_flow flow = *(struct pointer_flow *)map_find(&search->states, pc);
    struct instruction instruction;
    if (!decoder_at(&search->decoder, code->text, pc, &instruction))
        return false;
    note_if_wanted(search, &instruction, &flow);
    switch (instruction.kind) {
    case INSTRUCTION_RETURN:
    case INSTRUCTION_BREAKPOINT:
        return true;
    case INSTRUCTION_JUMP:
        return jump(search, &instruction, &flow);
    case INSTRUCTION_CONDITIONAL_JUMP:
        jump(search, &instruction, &flow);
        break;
    case INSTRUCTION_CALL:
        if (instruction_has_fixed_target(&instruction) &&
            code->never_returns(code->context, instruction.branch.target))
            return true;
        flow_pass_call(&flow);
        break;
    case INSTRUCTION_ODD_BRANCH:
        return false;
    default: {
        enum flow_step result = flow_step(&flow, &search->decoder, &instruction);
        if (result != FLOW_GOES_ON)
            return result == FLOW_PATH_ENDS;
    }
    }
    arrive(search, pc + instruction.code.size, &flow);
    return true;
}

bool pointer_flow_advance(struct pointer_flow *flow, const struct flow_code *code,
                          uint64_t frame_address)
{
    if (!flow->pc)
        return false;
    for (size_t number = 0; number < CPU_FRAME_REGISTERS; number++) {
        if (flow->registers[number].base == FLOW_STACK)
            flow->registers[number] = FLOW_NOTHING;
    }
    flow->registers[CPU_FRAME_SP] = (struct flow_value){FLOW_STACK, 0};
    flow_forget_spills(flow);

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
    for (size_t number = 0; number < CPU_FRAME_REGISTERS; number++) {
        struct flow_value value = flow->registers[number];
        if (value.base == FLOW_POINTER && (flow_is_preserved(number) || !flow->is_in_call)) {
            *pointer = registers->value[number] - value.offset;
            return true;
        }
    }
    struct pointer_flow after = *flow;
    if (flow->is_in_call)
        flow_pass_call(&after);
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
