#include "arch/flow_values.h"

#define WORD 8

struct flow_value flow_plus(struct flow_value value, uint64_t distance)
{
    return value.base ? (struct flow_value){value.base, value.offset + distance} : FLOW_NOTHING;
}

struct flow_value flow_load(const struct pointer_flow *flow, struct flow_value address)
{
    for (const struct flow_spill *spill = flow->spills; spill < flow->spills + FLOW_SPILLS;
         spill++) {
        if (address.base == FLOW_STACK && spill->value.base && spill->at == address.offset)
            return spill->value;
    }
    return FLOW_NOTHING;
}

void flow_forget_spills(struct pointer_flow *flow)
{
    memset(flow->spills, 0, sizeof flow->spills);
}

void flow_store(struct pointer_flow *flow, struct flow_value address, size_t size,
                struct flow_value value)
{
    if (address.base != FLOW_STACK)
        return;
    struct flow_spill *unused = NULL;
    for (struct flow_spill *spill = flow->spills; spill < flow->spills + FLOW_SPILLS; spill++) {
        if (spill->at - address.offset < size || address.offset - spill->at < WORD)
            spill->value = FLOW_NOTHING;
        unused = spill->value.base ? unused : spill;
    }
    if (unused && value.base == FLOW_POINTER)
        *unused = (struct flow_spill){address.offset, value};
}

bool flow_is_preserved(size_t number)
{
    return PRESERVED_REGISTER_MASK >> number & 1;
}

/* A callee may change the frame too, if it is given an address in it. */
void flow_pass_call(struct pointer_flow *flow)
{
    for (size_t number = 0; number < CPU_FRAME_REGISTERS; number++) {
        if (flow_is_preserved(number))
            continue;
        if (flow->registers[number].base == FLOW_STACK)
            flow_forget_spills(flow);
        flow->registers[number] = FLOW_NOTHING;
    }
}
