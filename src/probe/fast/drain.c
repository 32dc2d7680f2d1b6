#include "probe/fast/drain.h"

#include "base/clock.h"
#include "gate/table.h"
#include "probe/frees/frees.h"
#include "probe/mapping_events.h"

#define STRATA_PERIOD (250 * MILLISECOND)

struct pending_record {
    uint64_t serial;
    uint32_t index, state;
};

static int by_serial(const void *left, const void *right)
{
    const struct pending_record *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* Lists the finished records in order of serial number, up to the last number issued before the
 * scan. A free gets its number only after the record of its allocation is finished, so a free is
 * never listed without that record, unless an earlier drain took it. */
static size_t list_pending(const struct gate_shared *shared, struct pending_record *list)
{
    uint64_t last_serial = shared->serial;
    size_t count = 0;
    for (uint32_t index = 0; index < GATE_RECORDS; index++) {
        uint32_t state = atomic_load_explicit(&shared->states[index], memory_order_acquire);
        if ((state & RECORD_STATE_MASK) > RECORD_WRITING &&
            shared->records[index].serial <= last_serial)
            list[count++] = (struct pending_record){shared->records[index].serial, index, state};
    }
    qsort(list, count, sizeof *list, by_serial);
    return count;
}

static void note_stall(struct probe *probe)
{
    warnings_add(probe->group->settings.warnings,
                 "the process went on without waiting for the profiler, which did "
                 "not answer for %d ms; those samples are under [lost]",
                 GATE_WAIT_SLICES * GATE_WAIT_SLICE_MS);
}

static void release_record(struct channel *channel, struct pending_record pending)
{
    if (!channel_release_record(channel, pending.index, pending.state))
        channel_release_record(channel, pending.index,
                               (pending.state & ~RECORD_STATE_MASK) | RECORD_ABANDONED);
}

static const struct stack LOST_STACK;

/* Both unwind functions release the record. They return the result of probe_unwind_sample(), or
 * LOST_STACK if the stack can no longer be read. */
static const struct stack *unwind_copy(struct drain *drain, const struct gate_record *record,
                                       struct pending_record pending)
{
    struct unwind_request request = {UNWIND_COPY, .registers = &record->registers,
                                     channel_copy(drain->channel, record), record->copy_size};
    release_record(drain->channel, pending);
    const struct stack *stack = probe_unwind_sample(drain->probe, &request);
    if (stack && stack->read_outside_copy)
        stack_ranges_ban(&drain->stacks, record->registers.value[CPU_FRAME_SP] + record->copy_size);
    drain->copied++;
    return stack;
}

static const struct stack *unwind_parked(struct drain *drain, pid_t tid,
                                         const struct gate_record *record,
                                         struct pending_record pending)
{
    if (tid && (pending.state & RECORD_STATE_MASK) == RECORD_PARKED) {
        const struct stack *stack = probe_unwind_sample(
            drain->probe,
            &(struct unwind_request){UNWIND_PARKED, tid, .registers = &record->registers});
        /* If the thread gave up waiting and ran on, its stack may have changed as we read it. */
        if (drain->channel->shared->states[pending.index] == pending.state) {
            if (stack)
                stack_ranges_learn(&drain->stacks, drain->probe, tid, stack);
            release_record(drain->channel, pending);
            drain->parked++;
            return stack;
        }
    }
    release_record(drain->channel, pending);
    note_stall(drain->probe);
    return &LOST_STACK;
}

static const struct stack *unwind_record(struct drain *drain, pid_t tid,
                                         const struct gate_record *record,
                                         struct pending_record pending)
{
    return channel_copy(drain->channel, record) ? unwind_copy(drain, record, pending)
                                                : unwind_parked(drain, tid, record, pending);
}

static const char *thread_of(const struct drain *drain, const struct gate_record *record)
{
    struct caller caller = {0, record->thread, record->registers.value[CPU_FRAME_SP]};
    return thread_names_find(drain->probe->thread_names, drain->probe->tracee, caller, drain->now);
}

static void on_allocation(struct drain *drain, pid_t tid, const struct gate_record *record,
                          struct pending_record pending)
{
    struct probe *probe = drain->probe;
    const char *thread = thread_of(drain, record); /* while a parked thread still waits */
    const struct stack *stack = unwind_record(drain, tid, record, pending);
    uint64_t old_id = record->old_id ? drain->id_base + record->old_id : 0;
    if (!stack) {
        frees_end_block(probe, old_id, drain->id_base + record->serial);
        return;
    }
    frees_note_resize(probe, old_id, drain->id_base + record->serial, stack);
    bool has_frees = !probe->group->settings.signatures.items[0].spec.never_freed;
    if (record->untracked && has_frees)
        warnings_add(
            probe->group->settings.warnings,
            "the table of sampled blocks was full; what did not fit is in "
            "use under [lost], freed or not: give a larger --rate, which takes fewer samples");
    struct allocation allocation = {has_frees ? drain->id_base + record->serial : 0,
                                    record->size,
                                    max_u64(record->rate, 1),
                                    stack_trace_of(stack),
                                    record->untracked,
                                    drain->now,
                                    record->call_rate,
                                    record->address,
                                    thread,
                                    record->resizes,
                                    old_id};
    if (!heap_allocate(probe->heap, &allocation))
        table_drop(drain->channel->shared, drain->channel->levels, record->address, record->serial);
}

/* A copy of a freeing stack is only kept, to be unwound if a crash needs it. */
static void on_free_call(struct drain *drain, pid_t tid, const struct gate_record *record,
                         struct pending_record pending)
{
    uint64_t id = record->freed ? record->freed : record->free_call.resized_id;
    struct freeing_stack *kept = frees_on_call(
        drain->probe,
        &(struct free_event){record->free_call.entry, record->address,
                             record->registers.value[CPU_FRAME_SP], drain->id_base + record->serial,
                             id ? drain->id_base + id : 0, record->freed != 0,
                             record->free_call.ends_watch});
    const uint8_t *copy = channel_copy(drain->channel, record);
    if (kept && copy)
        freeing_stack_set_copy(kept, &record->registers, copy, record->copy_size);
    if (kept && !copy && record->free_call.has_stack)
        freeing_stack_set_frames(kept, unwind_parked(drain, tid, record, pending));
    else
        release_record(drain->channel, pending);
}

static void on_mapping(struct drain *drain, pid_t tid, const struct gate_record *record,
                       struct pending_record pending)
{
    struct mapping_event event = {record->mapping,
                                  record->serial,
                                  record->address,
                                  drain->now,
                                  record->registers.value[CPU_FRAME_PC],
                                  .id = drain->id_base + record->serial,
                                  .rate = max_u64(record->rate, 1),
                                  .call_rate = record->call_rate};
    if (record->mapping.role != ROLE_UNMAP && record->mapping.has_returned &&
        record->address != UINT64_MAX)
        event.thread = thread_of(drain, record);
    if (record->mapping.weight)
        event.stack = unwind_record(drain, tid, record, pending);
    else
        release_record(drain->channel, pending);
    mapping_events_report(drain->probe, &event);
}

/* Rescans the modules. Returns true if the loader's thread must stay parked, because a new library
 * has yet to be hooked. */
static bool on_loader(struct probe *probe)
{
    probe_rescan(probe);
    return probe_needs_hold(probe) || probe->search.is_due;
}

static bool is_abandoned_load(const struct drain *drain, struct pending_record pending)
{
    const struct gate_record *record = &drain->channel->shared->records[pending.index];
    return record->epoch == drain->epoch && record->kind == RECORD_LOADER &&
           (pending.state & RECORD_STATE_MASK) == RECORD_ABANDONED;
}

/* A thread has given up waiting for us. The loader makes two reports for each load or unload, so
 * after more than two a library may have come and gone. With a full ring it makes none. */
static void catch_up_with_loader(struct probe *probe, size_t abandoned_reports)
{
    bool is_alive = tracee_live_tid(probe->tracee);
    if (is_alive) {
        probe_rescan(probe);
        coverage_on_early_run(probe);
    }
    if (abandoned_reports > (is_alive ? 2 : 0))
        coverage_on_unknown_libraries(probe);
}

static void on_record(struct drain *drain, pid_t tid, struct pending_record pending)
{
    struct gate_record record = drain->channel->shared->records[pending.index];
    bool current = record.epoch == drain->epoch;
    if (current && record.freed && record.kind != RECORD_FREE_CALL)
        frees_end_block(drain->probe, drain->id_base + record.freed,
                        drain->id_base + record.serial);
    if (current && record.kind == RECORD_FREE_CALL) {
        on_free_call(drain, tid, &record, pending);
    } else if (current && record.kind == RECORD_ALLOCATION) {
        on_allocation(drain, tid, &record, pending);
    } else if (current && record.kind == RECORD_MAPPING) {
        on_mapping(drain, tid, &record, pending);
    } else {
        bool keep_parked =
            current && record.kind == RECORD_LOADER && tid && on_loader(drain->probe);
        if (!keep_parked)
            release_record(drain->channel, pending);
    }
    channel_release_copy(drain->channel, &record);
}

typedef VEC(uint64_t) block_ids;

/* Takes blocks out of the gate's table, and appends their ids to `taken`: the blocks whose ids are
 * keys of `ids`, or if `ids` is NULL, those that were freed while the ring was full. */
static void sweep_table(struct drain *drain, const struct map *ids, block_ids *taken)
{
    struct gate_shared *shared = drain->channel->shared;
    for (size_t i = 0; i < table_buckets_before(drain->channel->levels); i++) {
        struct gate_bucket *bucket = &shared->buckets[i];
        for (size_t entry = 0; entry < BUCKET_BLOCKS; entry++) {
            uint64_t id = bucket->ids[entry];
            bool wanted = id && (ids ? map_find(ids, drain->id_base + id) != NULL
                                     : bucket->addresses[entry] == BLOCK_UNREPORTED);
            if (wanted && table_take_at(shared, bucket, entry, id))
                VEC_PUSH(taken, drain->id_base + id);
        }
    }
}

static void free_blocks(struct drain *drain, block_ids *ids)
{
    VEC_EACH (id, ids)
        frees_end_block(drain->probe, *id, drain->id_base + drain->channel->shared->serial);
    VEC_FREE(ids);
}

void drain_forget(struct drain *drain, const struct map *ids)
{
    block_ids taken = {0};
    sweep_table(drain, ids, &taken);
    free_blocks(drain, &taken);
}

void drain_visit_blocks(const struct drain *drain, block_visitor *visit, void *context)
{
    for (size_t i = 0; i < table_buckets_before(drain->channel->levels); i++) {
        const struct gate_bucket *bucket = &drain->channel->shared->buckets[i];
        for (size_t entry = 0; entry < BUCKET_BLOCKS; entry++) {
            uint64_t id = bucket->ids[entry], address = bucket->addresses[entry];
            if (id && address && address != BLOCK_UNREPORTED)
                visit(context, address, drain->id_base + id);
        }
    }
}

static void note_unseen_calls(const struct drain *drain)
{
    struct probe *probe = drain->probe;
    struct gate_shared *shared = drain->channel->shared;
    if (shared->lost_frees && atomic_exchange(&shared->lost_frees, 0)) {
        warnings_add(probe->group->settings.warnings,
                     "the table of sampled blocks was full, so freed blocks may show as in use: "
                     "give a larger --rate, which takes fewer samples");
        heap_note_unseen_frees(probe->heap);
    }
    if (shared->lost_free_calls && atomic_exchange(&shared->lost_free_calls, 0))
        free_history_lose(&probe->frees, drain->id_base + shared->serial);
    if (shared->lost_mappings && atomic_exchange(&shared->lost_mappings, 0)) {
        mapping_events_lose(probe, "the process went on without waiting for the profiler");
        free_history_lose(&probe->frees, drain->id_base + shared->serial);
    }
    if (shared->opaque_call)
        coverage_on_opaque_call(probe, atomic_exchange(&shared->opaque_call, 0));
}

size_t drain_records(struct drain *drain, pid_t tid)
{
    struct gate_shared *shared = drain->channel->shared;
    /* The frees are collected before the records and applied after them, so that each finds its
     * block in the heap. */
    block_ids unreported = {0};
    if (shared->unreported_frees && atomic_exchange(&shared->unreported_frees, 0))
        sweep_table(drain, NULL, &unreported);
    struct pending_record list[GATE_RECORDS];
    size_t count = list_pending(shared, list);
    drain->now = clock_now();
    if (shared->strata.total && drain->now >= drain->next_period) {
        strata_begin_period(&shared->strata);
        drain->next_period = drain->now + STRATA_PERIOD;
    }
    size_t abandoned_loads = 0;
    for (size_t i = 0; i < count; i++) {
        abandoned_loads += is_abandoned_load(drain, list[i]);
        on_record(drain, tid, list[i]);
    }
    if (abandoned_loads || (shared->stalled && count == GATE_RECORDS))
        catch_up_with_loader(drain->probe, abandoned_loads);

    free_blocks(drain, &unreported);
    if (shared->lost_objects || shared->lost_bytes) {
        heap_lose(drain->probe->heap, atomic_exchange(&shared->lost_objects, 0),
                  atomic_exchange(&shared->lost_bytes, 0));
        note_stall(drain->probe);
    }
    note_unseen_calls(drain);
    channel_grow(drain->channel);
    channel_announce_room(drain->channel);
    return count;
}
