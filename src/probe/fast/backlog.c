#include "probe/fast/backlog.h"

#include <stdlib.h>
#include <string.h>

/* Serial numbers are dense, but for those of a thread that was suspended. */
#define DENSE_SPAN (2 * GATE_MOST_RECORDS)

_Static_assert(GATE_MOST_RECORDS < UINT16_MAX, "sort_dense() keeps positions in 16 bits");

static int by_serial(const void *left, const void *right)
{
    const struct pending_record *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* Of records with the same number, which only the target can have written, one is kept. */
static void sort_dense(struct backlog *backlog, uint64_t lowest, size_t span)
{
    struct pending_record unsorted[GATE_MOST_RECORDS];
    uint16_t positions[DENSE_SPAN];
    memcpy(unsorted, backlog->records, backlog->count * sizeof *unsorted);
    memset(positions, 0, span * sizeof *positions);
    for (size_t i = 0; i < backlog->count; i++)
        positions[unsorted[i].serial - lowest] = (uint16_t)(i + 1);
    backlog->count = 0;
    for (size_t i = 0; i < span; i++) {
        if (positions[i])
            backlog->records[backlog->count++] = unsorted[positions[i] - 1];
    }
}

void backlog_list(const struct channel *channel, struct backlog *backlog)
{
    const struct gate_shared *shared = channel->shared;
    uint64_t last = shared->serial, lowest = last;
    size_t count = 0;
    backlog->oldest_unfinished = last + 1;
    for (uint32_t index = 0; index < channel->records; index++) {
        uint32_t state = atomic_load_explicit(&shared->states[index], memory_order_acquire);
        if (!state)
            continue;
        /* The state word has the low bits of the number, even before the record has. */
        uint32_t age = ((uint32_t)(last << RECORD_STATE_BITS) - (state & ~RECORD_STATE_MASK));
        uint64_t serial = last - (age >> RECORD_STATE_BITS);
        if ((state & RECORD_STATE_MASK) == RECORD_WRITING) {
            backlog->oldest_unfinished =
                (int32_t)age < 0 ? backlog->oldest_unfinished
                                 : min_u64(backlog->oldest_unfinished, serial);
            continue;
        }
        serial = last - serial < DENSE_SPAN ? serial : shared->records[index].serial;
        if (serial > last)
            continue;
        backlog->records[count++] = (struct pending_record){serial, index, state};
        lowest = min_u64(lowest, serial);
    }
    backlog->count = count;
    if (last - lowest < DENSE_SPAN)
        sort_dense(backlog, lowest, last - lowest + 1);
    else
        qsort(backlog->records, count, sizeof *backlog->records, by_serial);
}
