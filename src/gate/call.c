/* The slow path of a hooked call. A thunk comes here when the call may be sampled, when its block
 * may be in the table of sampled blocks, or when it is the dynamic loader's hook.
 *
 * This code runs inside the target, on any thread and in any signal handler. It has no C library,
 * takes no lock, and touches neither TLS nor errno. */
#include "gate/call.h"

#include "gate/mapping_calls.h"
#include "gate/table.h"
#include "gate/table_range.h"

static void leave_unreported(uint64_t id)
{
    if (id && !table_leave_unreported(&gate_shared, id))
        gate_shared.lost_frees++;
}

static void report_free(const struct gate_call *call, uint64_t id)
{
    if (!id)
        return;
    struct gate_record *record = claim(call, RECORD_FREE);
    if (!record) {
        leave_unreported(id);
        return;
    }
    record->freed = id;
    ring_publish(&gate_shared, record, false);
}

/* Tells the tracer which pointer a call was given, in case it never returns. `freed` is the id of
 * the sampled block that the call frees, and `resized` of the one that it may resize; or 0. */
static void report_free_call(const struct gate_call *call, uint64_t address, uint64_t freed,
                             uint64_t resized)
{
    bool is_wanted = call->hook->spec.records_every_free;
    unsigned watches = 0;
    if (!is_wanted && (freed || resized))
        table_watch(&gate_shared, address);
    else if (!address || !(is_wanted || (watches = table_take_watch(&gate_shared, address))))
        return;
    struct gate_record *record = claim(call, RECORD_FREE_CALL);
    if (!record) {
        gate_shared.lost_free_calls++;
        leave_unreported(freed);
        return;
    }
    record->freed = freed;
    record->address = address;
    record->ends_watch = watches == 1;
    record->free_call.entry = gate_hook_function(call->hook);
    record->free_call.resized_id = resized;
    record->free_call.sp = call->registers.value[CPU_FRAME_SP];
    if (is_wanted && freed)
        publish_with_stack(call, record, WALK_INNER);
    else
        ring_publish(&gate_shared, record, false);
}

/* Enters a block in the table, which the tracer is asked to grow if need be. */
static bool track(uint64_t address, uint64_t id)
{
    for (;;) {
        uint32_t levels = gate_shared.levels;
        if (table_insert(&gate_shared, address, id))
            return true;
        if (!ring_ask_for_level(&gate_shared, levels))
            return false;
    }
}

/* Adds the estimated weight of a sample that got no record to the totals of lost samples. */
static void count_as_lost(const struct gate_call *call, uint64_t call_rate)
{
    uint64_t size = max_u64(call->size, 1), weight = max_u64(size, call->rate);
    if (call_rate && size < call->rate / call_rate)
        weight = size * call_rate;
    gate_shared.lost_objects += (weight + size / 2) / size;
    gate_shared.lost_bytes += call->size ? weight : 0;
}

static void report_allocation(const struct gate_call *call, uint64_t block)
{
    uint32_t call_rate = throttle_call_rate(&gate_shared.throttle);
    if (throttle_spend(&gate_shared.throttle, call->size))
        ring_wake_tracer(&gate_shared);
    /* If the address is still in the table, its old block was freed by an unhooked function. */
    report_free(call, table_take(&gate_shared, block));
    struct gate_record *record = claim(call, RECORD_ALLOCATION);
    if (!record) {
        report_free(call, call->old_id);
        count_as_lost(call, call_rate);
        return;
    }
    record->untracked = call->hook->spec.never_freed || !track(block, record->serial);
    record->resizes = call->old_address != 0;
    record->freed = call->old_id;
    record->address = block;
    record->thread = gate_thread_pointer(gate_shared.cpu_features);
    record->size = call->size;
    record->rate = call->rate;
    record->call_rate = call_rate;
    publish_with_stack(call, record, WALK_WHOLE);
}

/* Puts the block that a failed call was to resize back in the table. If another block has taken its
 * entry and the table cannot grow, its free will not be seen. */
static void put_back(const struct gate_call *call)
{
    if (call->old_id && !track(call->old_address, call->old_id))
        gate_shared.lost_frees++;
}

void gate_after(struct gate_call *call);

static void just_return(void)
{
}

/* Serves a call of a function that may throw, such as operator new, by calling its stand-in, such
 * as malloc. If the stand-in fails, `next_pc` remains the detour: the original function then runs
 * with no gate frame on the stack, and is free to throw. */
static void call_stand_in(struct gate_call *call)
{
    const struct gate_hook *hook = call->hook;
    uint64_t first = argument(call, hook->spec.passed_first);
    uint64_t block = hook->spec.passed_first
                         ? ((uint64_t(*)(uint64_t, uint64_t))hook->stand_in)(first, call->size)
                         : ((uint64_t(*)(uint64_t))hook->stand_in)(call->size);
    if (!block) {
        put_back(call);
        return;
    }
    gate_set_result(&call->registers, block);
    gate_after(call);
    call->next_pc = (uint64_t)just_return;
}

static bool before_allocation(struct gate_call *call)
{
    const struct call_spec *spec = &call->hook->spec;
    if (argument(call, spec->buffer))
        return false;
    call->size = call_spec_request(spec, argument(call, spec->size), argument(call, spec->count));
    call->out = argument(call, spec->out);
    call->old_address = argument(call, spec->block);
    call->old_id = 0;
    if (call->old_address) {
        call->old_id = table_take(&gate_shared, call->old_address);
        report_free_call(call, call->old_address, 0, call->old_id);
    }

    /* A return address inside the gate means that another hooked function has tail-called this one.
     * The request has had its draw there, and must not get a second. */
    bool nested = call->registers.value[CPU_FRAME_PC] - (uint64_t)gate_start < GATE_CODE_SIZE;
    call->sampled = !nested && call->rate &&
                    (spec->result == RESULT_STRING || call->draw < max_u64(call->size, 1));
    bool needs_result = call->sampled || call->old_id;
    if (spec->throws && needs_result)
        call_stand_in(call);
    return !spec->throws && (needs_result || spec->tail_calls);
}

/* The start of mimalloc's mi_heap_area_t, which is the same in all its releases. */
struct heap_area {
    uint64_t blocks, reserved, committed;
};

typedef bool area_visitor(uint64_t heap, const struct heap_area *area, uint64_t block,
                          uint64_t block_size, const void *call);

static void report_taken(const void *call, uint64_t id)
{
    report_free(call, id);
}

static bool free_area(uint64_t heap, const struct heap_area *area, uint64_t block,
                      uint64_t block_size, const void *call)
{
    (void)heap, (void)block, (void)block_size;
    table_take_range(&gate_shared, (struct range){area->blocks, area->blocks + area->committed},
                     report_taken, call);
    return true;
}

/* Has mi_heap_visit_blocks list the areas of a heap that is about to be destroyed. The thread that
 * may destroy a heap may also visit it. */
static void before_freeing_heap(const struct gate_call *call)
{
    uint64_t heap = argument(call, 1);
    if (heap)
        ((bool (*)(uint64_t, bool, area_visitor *, const void *))call->hook->stand_in)(
            heap, false, free_area, call);
}

/* Runs before the hooked function. Returns true if gate_enter must call `next_pc` and then
 * gate_after(), or false if it must just jump to `next_pc`. */
bool gate_before(struct gate_call *call);
bool gate_before(struct gate_call *call)
{
    call->next_pc = call->hook->detour;
    call->epoch = gate_local.epoch;
    if (!call->epoch || !ring_has_reader(&gate_shared)) {
        gate_local.epoch = 0;
        return false;
    }
    const struct call_spec *spec = &call->hook->spec;
    if (call_spec_draws(spec)) {
        call->rate = gate_shared.throttle.rate;
        call->draw = throttle_draw(&gate_shared.throttle, call->rate, call->random);
    }
    if (call_spec_allocates(spec))
        return before_allocation(call);
    if (call_spec_is_of_mappings(spec)) {
        report_free(call, table_take(&gate_shared, argument(call, spec->block)));
        mapping_call_before(call);
        return true;
    }
    if (spec->role == ROLE_FREE) {
        uint64_t block = argument(call, spec->block);
        report_free_call(call, block, table_take(&gate_shared, block), 0);
    } else if (spec->role == ROLE_FREE_HEAP) {
        before_freeing_heap(call);
    } else if (spec->role == ROLE_OPAQUE) {
        gate_shared.opaque_call = gate_hook_function(call->hook);
    } else {
        struct gate_record *record = claim(call, RECORD_LOADER);
        if (record)
            ring_publish(&gate_shared, record, true);
        else
            gate_shared.lost_loads++;
    }
    return false;
}

static uint64_t string_size(const char *string)
{
    uint64_t size = 1;
    while (*string++)
        size++;
    return size;
}

void gate_after(struct gate_call *call)
{
    /* During the call, the tracer may have left or been replaced, or the process have forked. */
    if (gate_local.epoch != call->epoch || !ring_has_reader(&gate_shared))
        return;
    const struct call_spec *spec = &call->hook->spec;
    if (call_spec_is_of_mappings(spec)) {
        mapping_call_after(call);
        return;
    }
    uint64_t result = gate_result(&call->registers);
    uint64_t block = !spec->out ? call_spec_block(spec, result, call->size, call->old_address)
                     : (int)result == 0 ? *(const uint64_t *)call->out
                                        : 0;
    if (call_spec_keeps_old(spec, call->size, block)) {
        put_back(call);
        return;
    }
    if (block && call->sampled && spec->result == RESULT_STRING) {
        call->size = string_size((const char *)block);
        call->sampled = call->draw < call->size;
    }
    if (block && call->sampled)
        report_allocation(call, block);
    else if (call->old_id)
        report_free_call(call, call->old_address, call->old_id, 0);
}
