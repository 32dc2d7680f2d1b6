/* What an instruction does to a struct pointer_flow. */
#include "arch/flow_values.h"

#define WORD 8

static struct flow_value value_of(const struct pointer_flow *flow, int number)
{
    return number == NO_REGISTER ? FLOW_NOTHING : flow->registers[number];
}

static void write_memory(struct pointer_flow *flow, const struct access *access,
                         struct flow_value address)
{
    if (!access->size && address.base == FLOW_STACK)
        flow_forget_spills(flow);
    flow_store(flow, address, access->size, FLOW_NOTHING);
    for (size_t i = 0; i < COUNT_OF(access->registers); i++) {
        if (access->registers[i] != NO_REGISTER)
            flow_store(flow, flow_plus(address, i * WORD), WORD,
                       flow->registers[access->registers[i]]);
    }
}

/* There is no red zone, so a signal or a call may overwrite what is below the stack pointer. */
static void forget_popped_spills(struct pointer_flow *flow)
{
    struct flow_value sp = flow->registers[CPU_FRAME_SP];
    for (struct flow_spill *spill = flow->spills; spill < flow->spills + FLOW_SPILLS; spill++) {
        if (sp.base == FLOW_STACK && (int64_t)(spill->at - sp.offset) < 0)
            spill->value = FLOW_NOTHING;
    }
}

enum flow_step flow_step(struct pointer_flow *flow, const struct decoder *decoder,
                         const struct instruction *instruction)
{
    (void)decoder;
    if (instruction->always_traps)
        return FLOW_PATH_ENDS;
    if (instruction->detail.word == A64_SVC_0) {
        flow_pass_call(flow);
        return FLOW_GOES_ON;
    }
    const struct effects *effects = &instruction->detail.effects;
    const struct access *access = &effects->access;
    const struct pointer_flow before = *flow;
    struct flow_value address = flow_plus(value_of(flow, access->base), (uint64_t)access->offset);
    if (access->stores)
        write_memory(flow, access, address);
    for (int number = 0; number <= CPU_FRAME_SP; number++) {
        if (effects_write(effects, number))
            flow->registers[number] = FLOW_NOTHING;
    }
    if (effects->copy.to != NO_REGISTER)
        flow->registers[effects->copy.to] =
            flow_plus(before.registers[effects->copy.from], (uint64_t)effects->copy.plus);
    for (size_t i = 0; access->loads && i < COUNT_OF(access->registers); i++) {
        if (access->registers[i] != NO_REGISTER)
            flow->registers[access->registers[i]] = flow_load(flow, flow_plus(address, i * WORD));
    }
    forget_popped_spills(flow);
    return FLOW_GOES_ON;
}
