#include "gate/ring.h"

#include <linux/errno.h>

#include "gate_cpu.h"

#define PREFETCH_DISTANCE 8
#define STATES_PER_LINE 16
#define LONGEST_SLICE (GATE_WAIT_SLICE_MS * 1000000L) /* nanoseconds */

/* If so many records in a row are taken, the ring is all but full. A search of the rest would only
 * slow the tracer down, so it is left until that has answered. */
#define FIRST_TRIES 64

void ring_wake_tracer(struct gate_shared *shared)
{
    shared->doorbell++;
    gate_futex(&shared->doorbell, FUTEX_WAKE, 1, NULL);
}

/* The tracer refuses a level that it cannot add by lowering the limit. */
static bool is_refused(const struct gate_shared *shared, const _Atomic uint32_t *word,
                       uint32_t value)
{
    return word == &shared->levels && value >= shared->max_levels;
}

/* To requeue a futex's sleepers onto the same futex counts them, and wakes none. */
static bool is_reader_stopped(struct gate_shared *shared)
{
    return shared->has_presence &&
           gate_futex(&shared->presence, FUTEX_REQUEUE, 0, (const void *)1) == 0;
}

/* Rings the doorbell, and waits until `*word` differs from `value`. False if the tracer is gone or
 * stalled, or has refused. */
static bool wait_for_change(struct gate_shared *shared, _Atomic uint32_t *word, uint32_t value)
{
    if (!shared->stalled)
        ring_wake_tracer(shared);
    for (long waited = 0, slice = LONGEST_SLICE; *word == value;) {
        if (!shared->stalled &&
            (waited >= GATE_WAIT_SLICES * LONGEST_SLICE || is_reader_stopped(shared)))
            shared->stalled = true;
        if (shared->stalled || !ring_has_reader(shared) || is_refused(shared, word, value))
            return false;
        /* Nothing tells how long an interrupted slice took. So the slices shrink until they fit
         * between a timer's signals. */
        long result = gate_futex(word, FUTEX_WAIT, value, (const long[2]){0, slice});
        if (result == -EINTR) {
            slice = slice / 2 + 1;
        } else if (result < 0 && result != -EAGAIN) {
            waited += slice;
            slice = (long)min_u64((uint64_t)(slice + slice / 8 + 1), LONGEST_SLICE);
        }
    }
    return true;
}

static inline struct gate_record *try_to_claim(struct gate_shared *shared, size_t tries)
{
    uint64_t serial = ++shared->serial;
    size_t mask = (shared->has_most_records ? GATE_MOST_RECORDS : GATE_RECORDS) - 1;
    if ((serial & mask / 4) == 0 && !shared->stalled)
        ring_wake_tracer(shared);
    /* The tracer has used these since they were last written here, so its CPU has them. */
    gate_prefetch_for_write(&shared->states[(serial + STATES_PER_LINE) & mask]);
    gate_prefetch_for_write(&shared->records[(serial + PREFETCH_DISTANCE) & mask]);
    for (size_t i = 0; i < tries && i <= mask; i++) {
        size_t index = (serial + i) & mask;
        uint32_t none = 0, writing = (uint32_t)(serial << RECORD_STATE_BITS) | RECORD_WRITING;
        if ((i == 0 || shared->states[index] == 0) &&
            atomic_compare_exchange_strong(&shared->states[index], &none, writing)) {
            shared->records[index].serial = serial;
            return &shared->records[index];
        }
    }
    shared->unused_serials++;
    return NULL;
}

static __attribute__((noinline)) struct gate_record *wait_and_claim(struct gate_shared *shared,
                                                                    uint32_t generation)
{
    /* The retries are bounded, because the tracer may keep answering without freeing a record. */
    enum {
        MAX_ROUNDS = 10000
    };
    struct gate_record *record = NULL;
    for (int round = 0; round < MAX_ROUNDS && !record; round++) {
        shared->wants_room = true;
        if (!wait_for_change(shared, &shared->room_generation, generation))
            break;
        generation = shared->room_generation;
        record = try_to_claim(shared, SIZE_MAX);
    }
    return record;
}

struct gate_record *ring_claim(struct gate_shared *shared)
{
    uint32_t generation = shared->room_generation;
    return try_to_claim(shared, FIRST_TRIES) ?: wait_and_claim(shared, generation);
}

void ring_park(struct gate_shared *shared, struct gate_record *record)
{
    _Atomic uint32_t *state = &shared->states[record - shared->records];
    uint32_t serial = (uint32_t)(record->serial << RECORD_STATE_BITS);
    uint32_t published = serial | RECORD_PARKED;
    atomic_store_explicit(state, published, memory_order_release);
    if (!wait_for_change(shared, state, published))
        atomic_compare_exchange_strong(state, &published, serial | RECORD_ABANDONED);
}

bool ring_ask_for_level(struct gate_shared *shared, uint32_t levels)
{
    if (levels >= shared->max_levels)
        return shared->levels > levels;
    shared->wants_level = levels + 1;
    return wait_for_change(shared, &shared->levels, levels);
}
