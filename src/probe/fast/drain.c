#include "probe/fast/drain.h"

#include "base/clock.h"
#include "gate/table.h"
#include "probe/fast/backlog.h"
#include "probe/fast/event_stack.h"
#include "probe/frees/frees.h"
#include "probe/mapping_events.h"

#define STRATA_PERIOD (250 * MILLISECOND)

#define PREFETCH_DISTANCE 8

/* The loader reports twice for each load or unload. If more reports than that were missed, a
 * library may have come and gone. */
#define REPORTS_PER_LOAD 2

/* Releasing many together keeps the target's threads from following us closely, through the same
 * cache lines. */
static void release_ready(struct drain *drain, const uint16_t *indexes, size_t count)
{
    _Atomic uint32_t *states = drain->channel->shared->states;
    for (size_t i = 0; i < count; i++)
        atomic_store_explicit(&states[indexes[i]], 0, memory_order_release);
    drain->released += count;
}

static inline const char *thread_of(struct drain *drain, const struct event *event, uint64_t sp)
{
    uint64_t thread_pointer = event->record.thread;
    bool is_parked = (event->pending.state & RECORD_STATE_MASK) == RECORD_PARKED;
    if (!thread_pointer || thread_pointer != drain->thread_pointer)
        drain->thread =
            thread_names_find(drain->probe->thread_names, drain->probe->tracee,
                              (struct caller){0, thread_pointer, sp, is_parked}, drain->now);
    drain->thread_pointer = thread_pointer;
    return drain->thread;
}

static uint64_t block_id(const struct drain *drain, uint64_t serial)
{
    return serial ? drain->id_base + serial : 0;
}

/* As event_stack(), but without frames that may be of another library than the one we know there.
 */
static inline const struct stack_trace *trusted_stack(struct drain *drain, pid_t tid,
                                                      struct event *event)
{
    static const struct stack_trace LOST;
    const struct stack_trace *stack = event_stack(drain, tid, event);
    if (!stack || event->record.serial >= drain->trusted_from)
        return stack;
    warnings_add(drain->probe->group->settings.warnings,
                 "libraries came and went without waiting for the profiler; the samples of that "
                 "time are under [lost], since their frames could get wrong names");
    event->walk = NULL;
    return &LOST;
}

static void on_allocation(struct drain *drain, pid_t tid, struct event *event)
{
    struct probe *probe = drain->probe;
    const struct gate_record *record = &event->record;
    uint64_t sp = event->walk ? event->walk->sp : event->details.registers.value[CPU_FRAME_SP];
    const char *thread = thread_of(drain, event, sp); /* while a parked thread waits */
    const struct stack_trace *stack = trusted_stack(drain, tid, event);
    uint64_t id = block_id(drain, record->serial), old_id = block_id(drain, record->freed);
    if (!stack) {
        frees_end_block(probe, old_id, id);
        return;
    }
    if (old_id)
        frees_note_resize(probe, old_id, id, *stack);
    bool has_frees = !probe->group->settings.signatures.items[0].spec.never_freed;
    if (record->untracked && has_frees)
        warnings_add(
            probe->group->settings.warnings,
            "the table of sampled blocks was full; what did not fit is in "
            "use under [lost], freed or not: give a larger --rate, which takes fewer samples");
    struct allocation allocation = {has_frees ? id : 0,
                                    record->size,
                                    max_u64(record->rate, 1),
                                    *stack,
                                    record->untracked,
                                    drain->now,
                                    record->call_rate,
                                    record->address,
                                    thread,
                                    record->resizes,
                                    old_id,
                                    event->walk ? &event->walk->rows : NULL};
    if (!heap_allocate(probe->heap, &allocation))
        table_drop(drain->channel->shared, drain->channel->levels, record->address, record->serial);
}

static void on_free_call(struct drain *drain, pid_t tid, const struct event *event)
{
    const struct gate_record *record = &event->record;
    bool is_trusted = record->serial >= drain->trusted_from;
    struct freeing_stack *kept = frees_on_call(
        drain->probe,
        &(struct free_event){record->free_call.entry, record->address, record->free_call.sp,
                             block_id(drain, record->serial),
                             block_id(drain, record->freed ?: record->free_call.resized_id),
                             record->freed != 0, record->ends_watch,
                             event->walk && is_trusted ? &event->walk->stack : NULL});
    if (!is_trusted)
        kept = NULL;
    if (kept && event->copy)
        event_stack_keep_freeing_copy(drain, kept, event);
    if (kept && !event->copy && !event->walk && record->has_stack) {
        const struct stack_trace *stack = event_stack_unwind_parked(drain, tid, event);
        if (stack)
            freeing_stack_set_frames(kept, *stack);
    } else {
        event_release_parked(drain, event->pending);
    }
}

static void on_mapping(struct drain *drain, pid_t tid, struct event *event)
{
    const struct gate_record *record = &event->record;
    struct mapping_event mapping = {event->details.mapping,
                                    record->serial,
                                    record->address,
                                    drain->now,
                                    .id = block_id(drain, record->serial),
                                    .rate = max_u64(record->rate, 1),
                                    .call_rate = record->call_rate};
    if (mapping.record.role != ROLE_UNMAP && mapping.record.has_returned &&
        record->address != UINT64_MAX)
        mapping.thread = thread_of(drain, event, mapping.record.sp);
    if (record->has_stack)
        mapping.stack = trusted_stack(drain, tid, event);
    else
        event_release_parked(drain, event->pending);
    mapping_events_report(drain->probe, &mapping);
}

/* Rescans the modules. Returns true if the loader's thread must stay parked, because a new library
 * has yet to be hooked. Each drain then finds its report again, but the modules are as they were.
 */
static bool on_loader(struct drain *drain, uint64_t serial)
{
    struct probe *probe = drain->probe;
    bool lacks_hold = probe_needs_hold(probe) && tracee_is_running(probe->tracee);
    if (serial != drain->last_load || lacks_hold)
        probe_on_loader_report(probe);
    drain->last_load = serial;
    withdraw_stale_walks(drain);
    return probe_needs_hold(probe) || probe->search.is_due;
}

static bool is_abandoned_load(const struct drain *drain, struct pending_record pending)
{
    const struct gate_record *record = &drain->channel->shared->records[pending.index];
    return (pending.state & RECORD_STATE_MASK) == RECORD_ABANDONED &&
           record->epoch == drain->epoch && record->kind == RECORD_LOADER;
}

static size_t count_abandoned_loads(const struct drain *drain, const struct backlog *backlog)
{
    size_t count = 0;
    for (size_t i = 0; backlog->has_abandoned && i < backlog->count; i++) {
        uint16_t index = backlog->indexes[i];
        count += is_abandoned_load(
            drain, (struct pending_record){index, drain->channel->shared->states[index]});
    }
    return count;
}

/* A thread has given up waiting for us. The records that are still to be drained may be older than
 * the libraries that we find now, or have the walks of earlier ones. */
static void catch_up_with_loader(struct drain *drain, size_t missed_reports)
{
    struct probe *probe = drain->probe;
    bool is_alive = tracee_live_tid(probe->tracee);
    if (is_alive)
        probe_on_missed_loader_report(probe);
    if (missed_reports > (is_alive ? REPORTS_PER_LOAD : 0))
        coverage_on_unknown_libraries(probe);
    withdraw_stale_walks(drain);
    if (missed_reports > REPORTS_PER_LOAD)
        drain->trusted_from = drain->channel->shared->serial + 1;
}

static void read_event(const struct drain *drain, struct event *event)
{
    const struct gate_shared *shared = drain->channel->shared;
    event->record = shared->records[event->pending.index];
    event->walk = known_walks_find(&drain->walks, event->record.walk);
    event->copy = NULL;
    bool has_registers = event->record.has_stack && !event->walk;
    if (has_registers || event->record.kind == RECORD_MAPPING)
        event->details = shared->details[event->pending.index];
    if (has_registers)
        event->copy = channel_copy(drain->channel, &event->details);
}

static void on_record(struct drain *drain, pid_t tid, struct pending_record pending)
{
    struct event event;
    event.pending = pending;
    read_event(drain, &event);
    const struct gate_record *record = &event.record;
    bool current = record->epoch == drain->epoch;
    if (current && record->kind == RECORD_FREE_CALL) {
        on_free_call(drain, tid, &event);
    } else if (current && record->kind == RECORD_ALLOCATION && record->has_stack) {
        on_allocation(drain, tid, &event);
    } else if (current && record->kind == RECORD_MAPPING) {
        on_mapping(drain, tid, &event);
    } else {
        if (current && record->kind == RECORD_FREE)
            frees_end_block(drain->probe, block_id(drain, record->freed),
                            block_id(drain, record->serial));
        bool keep_parked =
            current && record->kind == RECORD_LOADER && tid && on_loader(drain, record->serial);
        if (!keep_parked)
            event_release_parked(drain, pending);
    }
    if (event.copy)
        channel_release_copy(drain->channel, &event.details);
}

/* Returns how many were reports of the loader whose thread did not wait. */
static size_t on_records(struct drain *drain, pid_t tid, struct backlog *backlog)
{
    const struct gate_shared *shared = drain->channel->shared;
    size_t abandoned_loads = 0, batch = drain->channel->records / 4;
    for (size_t first = 0; first < backlog->count; first += batch) {
        uint16_t *indexes = backlog->indexes + first;
        size_t count = min_u64(batch, backlog->count - first), ready = 0;
        for (size_t i = 0; i < count; i++) {
            if (first + i + PREFETCH_DISTANCE < backlog->count)
                __builtin_prefetch(&shared->records[indexes[i + PREFETCH_DISTANCE]]);
            struct pending_record pending = {indexes[i], shared->states[indexes[i]]};
            abandoned_loads += is_abandoned_load(drain, pending);
            on_record(drain, tid, pending);
            if ((pending.state & RECORD_STATE_MASK) == RECORD_READY)
                indexes[ready++] = indexes[i];
        }
        release_ready(drain, indexes, ready);
        channel_announce_room(drain->channel);
    }
    return abandoned_loads;
}

/* Whether every serial number so far is of a record that we have released, or of none. */
static bool is_ring_empty(const struct drain *drain)
{
    uint64_t unused = drain->channel->shared->unused_serials;
    return drain->released + unused == drain->channel->shared->serial;
}

static size_t drain_ring(struct drain *drain, pid_t tid)
{
    struct gate_shared *shared = drain->channel->shared;
    struct backlog backlog;
    backlog_list(drain->channel, &backlog);
    drain->now = clock_now();
    drain->thread_pointer = 0;
    if (shared->strata.total && drain->now >= drain->next_period) {
        strata_begin_period(&shared->strata);
        drain->next_period = drain->now + STRATA_PERIOD;
    }
    /* Even a record from before the missed reports is in doubt: the modules may have been scanned
     * since. */
    if (count_abandoned_loads(drain, &backlog) + shared->lost_loads > REPORTS_PER_LOAD)
        drain->trusted_from = shared->serial + 1;
    heap_begin_batch(drain->probe->heap);
    size_t missed_loads = on_records(drain, tid, &backlog);
    heap_end_batch(drain->probe->heap);
    if (shared->lost_loads)
        missed_loads += atomic_exchange(&shared->lost_loads, 0);
    if (missed_loads)
        catch_up_with_loader(drain, missed_loads);
    if (drain->walks.is_full)
        renew_full_walks(drain, backlog.oldest_unfinished);
    return backlog.count;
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
    withdraw_stale_walks(drain);
    size_t count = is_ring_empty(drain) && !shared->lost_loads ? 0 : drain_ring(drain, tid);
    free_blocks(drain, &unreported);
    if (shared->lost_objects || shared->lost_bytes) {
        heap_lose(drain->probe->heap, atomic_exchange(&shared->lost_objects, 0),
                  atomic_exchange(&shared->lost_bytes, 0));
        warn_of_stall(drain->probe);
    }
    note_unseen_calls(drain);
    channel_grow(drain->channel);
    channel_announce_room(drain->channel);
    return count;
}
