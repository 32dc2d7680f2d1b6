#include "probe/fast/drain.h"

#include "gate/table.h"

struct pending {
    uint64_t serial;
    uint32_t index, state;
};

static int by_serial(const void *left, const void *right)
{
    const struct pending *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* A free gets its serial number after its block's record was finished. So if it is within the
 * horizon, that record is in the list too. */
static size_t list_pending(const struct gate_shared *shared, struct pending *list)
{
    uint64_t horizon = shared->serial;
    size_t count = 0;
    for (uint32_t index = 0; index < GATE_RECORDS; index++) {
        uint32_t state = atomic_load_explicit(&shared->states[index], memory_order_acquire);
        if ((state & RECORD_STATE_MASK) > RECORD_WRITING &&
            shared->records[index].serial <= horizon)
            list[count++] = (struct pending){shared->records[index].serial, index, state};
    }
    qsort(list, count, sizeof *list, by_serial);
    return count;
}

static void note_stall(struct probe *probe)
{
    notes_add(probe->setup->notes,
              "the process went on without waiting for the profiler, which did "
              "not answer for %d ms; those samples are under [lost]",
              GATE_WAIT_SLICES * GATE_WAIT_SLICE_MS);
}

static void free_record(struct channel *channel, struct pending pending)
{
    if (!channel_free_record(channel, pending.index, pending.state))
        channel_free_record(channel, pending.index,
                            (pending.state & ~RECORD_STATE_MASK) | RECORD_ABANDONED);
}

static void on_allocation(const struct drain *drain, struct channel *channel, struct probe *probe,
                          pid_t tid, const struct gate_record *record, struct pending pending)
{
    static const struct stack none;
    bool parked = tid && (pending.state & RECORD_STATE_MASK) == RECORD_PARKED;
    const struct stack *stack = parked ? probe_unwind(probe, tid, &record->registers) : &none;
    /* If the thread has run on, what was read of its stack may be wrong. */
    if (!parked || !channel_free_record(channel, pending.index, pending.state)) {
        free_record(channel, pending);
        note_stall(probe);
        stack = &none;
    }
    if (!stack)
        return;
    if (record->untracked)
        notes_add(probe->setup->notes,
                  "the table of sampled blocks was full; what did not fit is in "
                  "use under [lost], freed or not: use a higher rate");
    heap_allocate(probe->heap,
                  &(struct allocation){drain->id_base + record->serial, record->size,
                                       max_u64(record->rate, 1), stack->frames, stack->depth,
                                       stack->truncated, record->untracked});
}

static void on_record(const struct drain *drain, struct channel *channel, struct probe *probe,
                      pid_t tid, struct pending pending)
{
    struct gate_record record = channel->shared->records[pending.index];
    bool current = record.epoch == drain->epoch;
    if (current && record.freed)
        heap_free(probe->heap, drain->id_base + record.freed);
    if (current && record.kind == RECORD_ALLOCATION) {
        on_allocation(drain, channel, probe, tid, &record, pending);
        return;
    }
    if (current && record.kind == RECORD_LOADER && tid) {
        probe_on_loader(probe);
        if (probe_wants_hold(probe))
            return; /* the loader waits until the new library is hooked */
    }
    free_record(channel, pending);
}

static void collect_unreported_frees(const struct drain *drain, struct channel *channel,
                                     struct probe *probe)
{
    struct gate_shared *shared = channel->shared;
    for (size_t i = 0; i < table_buckets_before(channel->levels); i++) {
        struct gate_bucket *bucket = &shared->buckets[i];
        for (size_t place = 0; place < BUCKET_BLOCKS; place++) {
            uint64_t id = bucket->ids[place];
            if (bucket->addresses[place] == BLOCK_UNREPORTED &&
                table_take_at(shared, bucket, place, id))
                heap_free(probe->heap, drain->id_base + id);
        }
    }
}

static void take_pending(struct drain *drain, struct channel *channel, struct probe *probe,
                         pid_t tid)
{
    struct pending list[GATE_RECORDS];
    size_t count = list_pending(channel->shared, list);
    for (size_t i = 0; i < count; i++)
        on_record(drain, channel, probe, tid, list[i]);
}

void drain_records(struct drain *drain, struct channel *channel, struct probe *probe, pid_t tid)
{
    struct gate_shared *shared = channel->shared;
    bool unreported = shared->unreported_frees && atomic_exchange(&shared->unreported_frees, 0);
    take_pending(drain, channel, probe, tid);
    if (unreported)
        collect_unreported_frees(drain, channel, probe);
    if (shared->lost_objects || shared->lost_bytes) {
        heap_lose(probe->heap, atomic_exchange(&shared->lost_objects, 0),
                  atomic_exchange(&shared->lost_bytes, 0));
        note_stall(probe);
    }
    channel_grow(channel);
    channel_announce_room(channel);
}
