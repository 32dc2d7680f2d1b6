#include "gate/mapping_calls.h"

static struct gate_record *claim_for_mapping(const struct gate_call *call, bool has_returned)
{
    struct gate_record *record = claim(call, RECORD_MAPPING);
    if (!record) {
        gate_shared.lost_mappings++;
        return NULL;
    }
    record->address = gate_result(&call->registers);
    details_of(record)->mapping = (struct mapping_record){
        call->first,
        call->second,
        call->third,
        call->began,
        .fourth = call->fourth,
        .role = call->hook->spec.role,
        .has_returned = has_returned,
    };
    return record;
}

void mapping_call_before(struct gate_call *call)
{
    call->first = argument(call, 1);
    call->second = argument(call, 2);
    call->third = argument(call, 3);
    call->fourth = (uint32_t)argument(call, 4);
    call->began = gate_shared.serial;
    struct gate_record *record =
        call->hook->spec.role == ROLE_REMAP ? claim_for_mapping(call, false) : NULL;
    if (record) {
        call->began = record->serial;
        ring_publish(&gate_shared, record, false);
    }
}

/* With --alloc mmap, the thunk has drawn as it does for any allocation. */
static uint32_t weight_by_size(const struct gate_call *call, struct gate_record *record)
{
    if (!call->rate || call->draw >= max_u64(call->second, 1))
        return 0;
    record->rate = call->rate;
    record->call_rate = throttle_call_rate(&gate_shared.throttle);
    if (throttle_spend(&gate_shared.throttle, call->second))
        ring_wake_tracer(&gate_shared);
    return 1;
}

static void publish_new_mapping(const struct gate_call *call, struct gate_record *record)
{
    struct mapping_record *mapping = &details_of(record)->mapping;
    uint64_t pc = call->registers.value[CPU_FRAME_PC], sp = call->registers.value[CPU_FRAME_SP];
    uint64_t random = hash_mix(record->serial + ((uint64_t)call->epoch << 32));
    record->thread = gate_thread_pointer(gate_shared.cpu_features);
    record->rate = record->call_rate = 1;
    mapping->return_address = pc;
    mapping->sp = sp;
    mapping->stratum = strata_of(pc, sp, mapping->role == ROLE_MAP ? call->second : call->third);
    mapping->weight = call->hook->spec.size
                          ? weight_by_size(call, record)
                          : strata_draw(&gate_shared.strata, mapping->stratum, random);
    if (mapping->weight) {
        publish_with_stack(call, record, WALK_WHOLE);
        return;
    }
    ring_publish(&gate_shared, record, false);
}

void mapping_call_after(const struct gate_call *call)
{
    uint8_t role = call->hook->spec.role;
    uint64_t result = gate_result(&call->registers);
    bool has_failed = role == ROLE_UNMAP ? (int)result != 0 : result == UINT64_MAX;
    if (has_failed && role != ROLE_REMAP)
        return;
    struct gate_record *record = claim_for_mapping(call, true);
    if (record && (has_failed || role == ROLE_UNMAP))
        ring_publish(&gate_shared, record, false);
    else if (record)
        publish_new_mapping(call, record);
}
