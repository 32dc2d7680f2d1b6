#include "probe/fast/backlog.h"

#include "base/vec.h"

/* A record's age is how far its serial number is behind the last. Only a thread that was suspended
 * leaves one that is older than this many rings. */
#define RECENT_RINGS 2

#define NONE UINT16_MAX
_Static_assert(GATE_MOST_RECORDS < NONE, "an index is kept in 16 bits");

struct old_record {
    uint64_t serial;
    uint16_t index;
};

static int by_serial(const void *left, const void *right)
{
    const struct old_record *a = left, *b = right;
    return compare_u64(a->serial, b->serial);
}

void backlog_list(const struct channel *channel, struct backlog *backlog)
{
    const struct gate_shared *shared = channel->shared;
    uint64_t last = shared->serial;
    uint16_t by_age[RECENT_RINGS * GATE_MOST_RECORDS];
    size_t recent = (size_t)RECENT_RINGS * channel->records, ages = 0;
    VEC(struct old_record) old = {0};
    memset(by_age, 0xff, recent * sizeof *by_age);
    backlog->oldest_unfinished = last + 1;
    backlog->has_abandoned = false;
    for (uint32_t index = 0; index < channel->records; index++) {
        uint32_t state = atomic_load_explicit(&shared->states[index], memory_order_acquire);
        if (!state)
            continue;
        backlog->has_abandoned |= (state & RECORD_STATE_MASK) == RECORD_ABANDONED;
        /* The state word has the low bits of the number, even before the record has. */
        int32_t age =
            (int32_t)((uint32_t)(last << RECORD_STATE_BITS) - (state & ~RECORD_STATE_MASK)) >>
            RECORD_STATE_BITS;
        if ((state & RECORD_STATE_MASK) == RECORD_WRITING) {
            backlog->oldest_unfinished = min_u64(backlog->oldest_unfinished, last - (uint64_t)age);
        } else if ((size_t)age < recent) {
            by_age[age] = (uint16_t)index;
            ages = max_u64(ages, (size_t)age + 1);
        } else if (shared->records[index].serial <= last) {
            VEC_PUSH(&old, {shared->records[index].serial, (uint16_t)index});
        }
    }
    if (old.count)
        qsort(old.items, old.count, sizeof *old.items, by_serial);
    backlog->count = 0;
    VEC_EACH (record, &old)
        backlog->indexes[backlog->count++] = record->index;
    while (ages-- > 0) {
        if (by_age[ages] != NONE)
            backlog->indexes[backlog->count++] = by_age[ages];
    }
    VEC_FREE(&old);
}
