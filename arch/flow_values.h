/* What a struct pointer_flow knows of the registers and the frame, and how that changes. */
#pragma once

#include "arch/instruction.h"
#include "arch/pointer_flow.h"

#define FLOW_NOTHING ((struct flow_value){FLOW_UNKNOWN, 0})

struct flow_value flow_plus(struct flow_value value, uint64_t distance);

struct flow_value flow_load(const struct pointer_flow *flow, struct flow_value address);

/* A write through a register that is not known to point into the frame is taken to miss it. */
void flow_store(struct pointer_flow *flow, struct flow_value address, size_t size,
                struct flow_value value);
void flow_forget_spills(struct pointer_flow *flow);

/* Whether a call preserves the register. */
bool flow_is_preserved(size_t number);
void flow_pass_call(struct pointer_flow *flow);

enum flow_step {
    FLOW_GOES_ON,
    FLOW_PATH_ENDS,
    FLOW_LOST, /* nothing can be said of what follows */
};

/* Applies the instruction last decoded, which is no branch. Each CPU has a flow_step.c for it. */
enum flow_step flow_step(struct pointer_flow *flow, const struct decoder *decoder,
                         const struct instruction *instruction);
