/* The gate's side of the ring. The tracer's side is modelled on src/probe/fast/channel.c. */
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixture.h"
#include "gate/ring.h"

#define TIMEOUT_MS ((uint64_t)GATE_WAIT_SLICES * GATE_WAIT_SLICE_MS)

/* ---- the tracer's part */

static void wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* Requeueing a futex's waiters onto the same futex counts them and wakes none. */
static void await_sleepers(const struct fixture *fixture, _Atomic uint32_t *word, long count)
{
    while (syscall(SYS_futex, word, FUTEX_CMP_REQUEUE, 0, (long)INT_MAX, word, *word) < count) {
        assert_before_deadline(fixture);
        sched_yield();
    }
}

static _Atomic uint32_t *state_word(struct gate_shared *shared, const struct gate_record *record)
{
    return &shared->states[record - shared->records];
}

static void assert_state(struct gate_shared *shared, const struct gate_record *record,
                         enum record_state state)
{
    assert_int_equal(*state_word(shared, record),
                     (uint32_t)(record->serial << RECORD_STATE_BITS) | state);
}

static void release_record(struct gate_shared *shared, const struct gate_record *record)
{
    *state_word(shared, record) = 0;
    wake(state_word(shared, record));
}

static void announce_room(struct gate_shared *shared)
{
    if (atomic_exchange(&shared->wants_room, false)) {
        shared->room_generation++;
        wake(&shared->room_generation);
    }
}

/* Returns the only parked record, once its thread is asleep. */
static struct gate_record *await_parked(const struct fixture *fixture)
{
    struct gate_shared *shared = fixture->shared;
    for (;; sched_yield()) {
        assert_before_deadline(fixture);
        for (size_t i = 0; i < GATE_RECORDS; i++) {
            if ((shared->states[i] & RECORD_STATE_MASK) == RECORD_PARKED) {
                await_sleepers(fixture, &shared->states[i], 1);
                return &shared->records[i];
            }
        }
    }
}

/* ---- the target's part */

static struct gate_record *write_record(struct gate_shared *shared, bool park)
{
    struct gate_record *record = ring_claim(shared);
    if (record)
        ring_publish(shared, record, park);
    return record;
}

static void fill_ring(struct gate_shared *shared)
{
    for (size_t i = 0; i < GATE_RECORDS; i++)
        assert_non_null(write_record(shared, false));
}

static uint64_t claim(struct worker *worker)
{
    return (uintptr_t)ring_claim(worker->shared);
}

static uint64_t park(struct worker *worker)
{
    return (uintptr_t)write_record(worker->shared, true);
}

static uint64_t ask_for_second_level(struct worker *worker)
{
    return ring_ask_for_level(worker->shared, 1);
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* ---- claiming and publishing */

static void test_reader_is_there_only_while_the_robust_futex_has_an_owner(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    assert_true(ring_has_reader(shared));
    shared->owner = 0;
    assert_false(ring_has_reader(shared));
    shared->owner = FUTEX_OWNER_DIED;
    assert_false(ring_has_reader(shared));
}

static void test_serial_numbers_follow_the_order_of_claims(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    for (uint64_t serial = 1; serial < 3 * GATE_RECORDS; serial += 2) {
        struct gate_record *first = ring_claim(shared), *second = ring_claim(shared);
        ring_publish(shared, second, false);
        assert_state(shared, first, RECORD_WRITING);
        assert_state(shared, second, RECORD_READY);
        ring_publish(shared, first, false);
        assert_state(shared, first, RECORD_READY);
        assert_int_equal(first->serial, serial);
        assert_int_equal(second->serial, serial + 1);
        release_record(shared, first);
        release_record(shared, second);
    }
}

static void test_serial_number_may_overflow_the_state_word(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    shared->serial = UINT32_MAX;
    struct gate_record *record = ring_claim(shared);
    assert_int_equal(record->serial, UINT64_C(1) << 32);
    assert_int_equal(*state_word(shared, record), RECORD_WRITING);
    ring_publish(shared, record, false);
    assert_int_equal(*state_word(shared, record), RECORD_READY);
}

static void test_writer_suspended_halfway_blocks_no_other(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    struct gate_record *suspended = ring_claim(shared);
    for (size_t i = 0; i < 3 * GATE_RECORDS; i++) {
        struct gate_record *record = write_record(shared, false);
        assert_non_null(record);
        assert_ptr_not_equal(record, suspended);
        release_record(shared, record);
    }
    assert_false(shared->wants_room);
    assert_int_equal(suspended->serial, 1);
    assert_state(shared, suspended, RECORD_WRITING);
}

static void test_doorbell_rings_once_for_each_quarter_of_the_ring(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    for (size_t count = 1; count <= GATE_RECORDS; count++) {
        write_record(shared, false);
        assert_int_equal(shared->doorbell, count / (GATE_RECORDS / 4));
    }
}

static uint64_t listen_for_doorbell(struct worker *worker)
{
    const struct timespec timeout = {.tv_sec = DEADLINE_SECONDS};
    return syscall(SYS_futex, &worker->shared->doorbell, FUTEX_WAIT, 0, &timeout) == 0;
}

static void test_doorbell_wakes_the_reader(void **state)
{
    struct fixture *fixture = *state;
    struct worker *listener = worker_start(fixture, listen_for_doorbell);
    await_sleepers(fixture, &fixture->shared->doorbell, 1);
    ring_wake_tracer(fixture->shared);
    assert_true(worker_join(listener));
}

/* ---- a full ring */

static uint64_t announce_room_until_the_end(struct worker *worker)
{
    while (!worker->fixture->ending) {
        announce_room(worker->shared);
        sched_yield();
    }
    return 0;
}

static void test_last_free_record_is_found_wherever_it_is(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    fill_ring(shared);
    worker_start(*state, announce_room_until_the_end);
    for (size_t distance = 0; distance < GATE_RECORDS; distance += 7) {
        struct gate_record *record = &shared->records[(shared->serial + distance) % GATE_RECORDS];
        release_record(shared, record);
        assert_ptr_equal(ring_claim(shared), record);
    }
}

static void test_full_ring_makes_a_writer_wait_for_room(void **state)
{
    struct fixture *fixture = *state;
    struct gate_shared *shared = fixture->shared;
    fill_ring(shared);
    uint32_t doorbell = shared->doorbell;
    struct worker *writer = worker_start(fixture, claim);
    await_sleepers(fixture, &shared->room_generation, 1);
    assert_true(shared->wants_room);
    assert_int_not_equal(shared->doorbell, doorbell);

    release_record(shared, &shared->records[7]);
    announce_room(shared);
    assert_int_equal(worker_join(writer), (uintptr_t)&shared->records[7]);
    assert_true(shared->records[7].serial > GATE_RECORDS);
    assert_false(shared->stalled);
}

static void test_full_ring_with_no_reader_refuses_and_overwrites_nothing(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    fill_ring(shared);
    shared->owner = FUTEX_OWNER_DIED;
    assert_null(ring_claim(shared));
    assert_false(shared->stalled); /* so it did not wait for the timeout */
    for (size_t i = 0; i < GATE_RECORDS; i++) {
        assert_in_range(shared->records[i].serial, 1, GATE_RECORDS);
        assert_state(shared, &shared->records[i], RECORD_READY);
    }
}

static void test_writer_gives_up_on_a_reader_that_answers_but_makes_no_room(void **state)
{
    struct fixture *fixture = *state;
    struct gate_shared *shared = fixture->shared;
    fill_ring(shared);
    struct worker *writer = worker_start(fixture, claim);
    while (!writer->finished) {
        assert_before_deadline(fixture);
        announce_room(shared);
    }
    assert_int_equal(worker_join(writer), 0);
    assert_true(shared->room_generation > 1);
    assert_false(shared->stalled);
}

/* ---- parking */

static void test_parked_thread_waits_until_its_record_is_freed(void **state)
{
    struct fixture *fixture = *state;
    struct gate_shared *shared = fixture->shared;
    struct worker *writer = worker_start(fixture, park);
    struct gate_record *record = await_parked(fixture);
    assert_state(shared, record, RECORD_PARKED);
    assert_int_equal(shared->doorbell, 1);
    assert_false(writer->finished);

    release_record(shared, record);
    worker_join(writer);
    assert_int_equal(*state_word(shared, record), 0);
    assert_false(shared->stalled);
}

static void test_woken_thread_leaves_its_reused_record_alone(void **state)
{
    struct fixture *fixture = *state;
    struct worker *writer = worker_start(fixture, park);
    _Atomic uint32_t *word = state_word(fixture->shared, await_parked(fixture));

    /* The record was freed, and another thread has parked on it, before the first could run. */
    uint32_t reused = *word + (GATE_RECORDS << RECORD_STATE_BITS);
    *word = reused;
    wake(word);
    worker_join(writer);
    assert_int_equal(*word, reused);
    assert_false(fixture->shared->stalled);
}

static void test_spurious_wakeups_neither_release_a_thread_nor_count_as_a_stall(void **state)
{
    struct fixture *fixture = *state;
    worker_start(fixture, park);
    struct gate_record *record = await_parked(fixture);
    for (int i = 0; i < 2 * GATE_WAIT_SLICES; i++) {
        wake(state_word(fixture->shared, record));
        await_sleepers(fixture, state_word(fixture->shared, record), 1);
    }
    assert_state(fixture->shared, record, RECORD_PARKED);
}

static sem_t signal_handled;

static void on_signal(int number)
{
    (void)number;
    sem_post(&signal_handled);
}

static void test_signals_neither_release_a_thread_nor_count_as_a_stall(void **state)
{
    struct fixture *fixture = *state;
    sem_init(&signal_handled, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    struct worker *writer = worker_start(fixture, park);
    struct gate_record *record = await_parked(fixture);
    for (int i = 0; i < 2 * GATE_WAIT_SLICES; i++) {
        pthread_kill(writer->thread, SIGUSR1);
        assert_int_equal(sem_timedwait(&signal_handled, &fixture->deadline), 0);
        await_sleepers(fixture, state_word(fixture->shared, record), 1);
    }
    assert_state(fixture->shared, record, RECORD_PARKED);
}

static void test_frequent_signals_do_not_keep_a_thread_waiting_for_ever(void **state)
{
    struct fixture *fixture = *state;
    sem_init(&signal_handled, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    struct worker *writer = worker_start(fixture, park);
    const struct gate_record *record = await_parked(fixture);
    while (!writer->finished) {
        assert_before_deadline(fixture);
        pthread_kill(writer->thread, SIGUSR1);
        nanosleep(&(struct timespec){.tv_nsec = GATE_WAIT_SLICE_MS * 1000000L / 5}, NULL);
    }
    assert_state(fixture->shared, record, RECORD_ABANDONED);
}

/* A tracer that is killed wakes nobody. */
static void test_parked_thread_abandons_its_record_when_the_reader_dies(void **state)
{
    struct fixture *fixture = *state;
    struct worker *writer = worker_start(fixture, park);
    struct gate_record *record = await_parked(fixture);
    fixture->shared->owner = FUTEX_OWNER_DIED;
    worker_join(writer);
    assert_state(fixture->shared, record, RECORD_ABANDONED);
    assert_false(fixture->shared->stalled);
}

static void test_stalled_reader_costs_one_timeout_until_it_answers_again(void **state)
{
    struct fixture *fixture = *state;
    struct gate_shared *shared = fixture->shared;
    uint64_t start = now_ms();
    struct worker *first = worker_start(fixture, park);
    struct gate_record *record = await_parked(fixture);
    worker_join(first);
    assert_true(now_ms() - start >= TIMEOUT_MS);
    assert_state(shared, record, RECORD_ABANDONED);
    assert_true(shared->stalled);

    /* If each of these waited, they would pass the deadline. */
    for (size_t i = 1; i < GATE_RECORDS; i++) {
        assert_state(shared, write_record(shared, true), RECORD_ABANDONED);
        assert_before_deadline(fixture);
    }
    assert_null(ring_claim(shared));
    assert_false(ring_ask_for_level(shared, 1));

    record = &shared->records[(shared->serial + 1) % GATE_RECORDS];
    release_record(shared, record);
    shared->stalled = false;
    worker_start(fixture, park);
    assert_ptr_equal(await_parked(fixture), record);
}

/* ---- levels of the table */

static void test_every_thread_that_asks_for_a_level_waits_until_it_is_added(void **state)
{
    struct fixture *fixture = *state;
    struct gate_shared *shared = fixture->shared;
    struct worker *first = worker_start(fixture, ask_for_second_level);
    struct worker *second = worker_start(fixture, ask_for_second_level);
    await_sleepers(fixture, &shared->levels, 2);
    assert_int_equal(shared->wants_level, 2);
    assert_int_not_equal(shared->doorbell, 0);

    fixture_add_level(shared);
    wake(&shared->levels);
    assert_true(worker_join(first));
    assert_true(worker_join(second));
}

static void test_level_that_was_added_meanwhile_is_not_asked_for_again(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    fixture_add_level(shared);
    assert_true(ring_ask_for_level(shared, 1));
    assert_true(shared->wants_level <= shared->levels);

    shared->max_levels = 1; /* a level that exists counts, whatever the limit says */
    assert_true(ring_ask_for_level(shared, 1));
}

static void test_level_beyond_the_limit_is_refused_without_asking(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    shared->max_levels = 1;
    assert_false(ring_ask_for_level(shared, 1));
    assert_int_equal(shared->wants_level, 0);
    assert_int_equal(shared->doorbell, 0);
}

static void test_level_that_cannot_be_added_ends_the_wait_without_a_stall(void **state)
{
    struct fixture *fixture = *state;
    struct worker *asker = worker_start(fixture, ask_for_second_level);
    await_sleepers(fixture, &fixture->shared->levels, 1);
    fixture->shared->max_levels = 1;
    wake(&fixture->shared->levels);
    assert_false(worker_join(asker));
    assert_false(fixture->shared->stalled);
}

static void test_level_is_refused_when_the_reader_dies(void **state)
{
    struct fixture *fixture = *state;
    struct worker *asker = worker_start(fixture, ask_for_second_level);
    await_sleepers(fixture, &fixture->shared->levels, 1);
    fixture->shared->owner = FUTEX_OWNER_DIED;
    assert_false(worker_join(asker));
    assert_false(fixture->shared->stalled);
}

/* ---- races */

#define RECORDS_EACH 50000

/* Each record carries its writer, its number among that writer's records, and a checksum. */
static uint64_t write_many(struct worker *worker, unsigned park_every)
{
    uint64_t written = 0;
    while (written < RECORDS_EACH && !worker->fixture->ending) {
        struct gate_record *record = ring_claim(worker->shared);
        if (!record) {
            sched_yield();
            continue;
        }
        record->epoch = worker->number;
        record->size = written++;
        record->rate = record->serial ^ record->size ^ record->epoch;
        ring_publish(worker->shared, record, written % park_every == 0);
    }
    return written;
}

static uint64_t write_and_seldom_park(struct worker *worker)
{
    return write_many(worker, 5000);
}

static uint64_t write_and_always_park(struct worker *worker)
{
    return write_many(worker, 1);
}

/* `serials` has an element for each record of each writer, which is 0 until that record is read. */
static void read_records(struct gate_shared *shared, uint64_t (*serials)[RECORDS_EACH])
{
    for (size_t i = 0; i < GATE_RECORDS; i++) {
        uint32_t word = shared->states[i];
        if ((word & RECORD_STATE_MASK) <= RECORD_WRITING)
            continue;
        struct gate_record record = shared->records[i];
        if (!atomic_compare_exchange_strong(&shared->states[i], &word, 0))
            continue; /* its thread has just abandoned it */
        if ((word & RECORD_STATE_MASK) == RECORD_PARKED)
            wake(&shared->states[i]);
        assert_int_equal(word >> RECORD_STATE_BITS, record.serial);
        assert_int_equal(record.rate, record.serial ^ record.size ^ record.epoch);
        assert_int_equal(serials[record.epoch][record.size], 0);
        serials[record.epoch][record.size] = record.serial;
    }
    announce_room(shared);
}

static void assert_each_record_is_read_once(struct fixture *fixture, unsigned writers,
                                            uint64_t (*write)(struct worker *))
{
    uint64_t(*serials)[RECORDS_EACH] = test_calloc(writers, sizeof *serials);
    for (unsigned i = 0; i < writers; i++)
        worker_start(fixture, write);
    while (!workers_finished(fixture)) {
        assert_before_deadline(fixture);
        read_records(fixture->shared, serials);
    }
    read_records(fixture->shared, serials);

    bool *used = test_calloc(fixture->shared->serial + 1, sizeof *used);
    for (unsigned writer = 0; writer < writers; writer++) {
        for (size_t i = 0; i < RECORDS_EACH; i++) {
            uint64_t serial = serials[writer][i];
            assert_in_range(serial, i ? serials[writer][i - 1] + 1 : 1, fixture->shared->serial);
            assert_false(used[serial]);
            used[serial] = true;
        }
    }
    test_free(used);
    test_free(serials);
}

static void test_racing_writers_get_unique_rising_serials_and_lose_no_record(void **state)
{
    assert_each_record_is_read_once(*state, WORKERS, write_and_seldom_park);
}

/* With `stalled` set, each parking thread gives up at once, in a race with the reader. */
static void test_record_freed_as_its_thread_gives_up_is_not_read_again(void **state)
{
    struct fixture *fixture = *state;
    fixture->shared->stalled = true;
    assert_each_record_is_read_once(fixture, 2, write_and_always_park);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GATE_TEST(test_reader_is_there_only_while_the_robust_futex_has_an_owner),
        GATE_TEST(test_serial_numbers_follow_the_order_of_claims),
        GATE_TEST(test_serial_number_may_overflow_the_state_word),
        GATE_TEST(test_writer_suspended_halfway_blocks_no_other),
        GATE_TEST(test_doorbell_rings_once_for_each_quarter_of_the_ring),
        GATE_TEST(test_doorbell_wakes_the_reader),
        GATE_TEST(test_last_free_record_is_found_wherever_it_is),
        GATE_TEST(test_full_ring_makes_a_writer_wait_for_room),
        GATE_TEST(test_full_ring_with_no_reader_refuses_and_overwrites_nothing),
        GATE_TEST(test_writer_gives_up_on_a_reader_that_answers_but_makes_no_room),
        GATE_TEST(test_parked_thread_waits_until_its_record_is_freed),
        GATE_TEST(test_woken_thread_leaves_its_reused_record_alone),
        GATE_TEST(test_spurious_wakeups_neither_release_a_thread_nor_count_as_a_stall),
        GATE_TEST(test_signals_neither_release_a_thread_nor_count_as_a_stall),
        GATE_TEST(test_frequent_signals_do_not_keep_a_thread_waiting_for_ever),
        GATE_TEST(test_parked_thread_abandons_its_record_when_the_reader_dies),
        GATE_TEST(test_stalled_reader_costs_one_timeout_until_it_answers_again),
        GATE_TEST(test_every_thread_that_asks_for_a_level_waits_until_it_is_added),
        GATE_TEST(test_level_that_was_added_meanwhile_is_not_asked_for_again),
        GATE_TEST(test_level_beyond_the_limit_is_refused_without_asking),
        GATE_TEST(test_level_that_cannot_be_added_ends_the_wait_without_a_stall),
        GATE_TEST(test_level_is_refused_when_the_reader_dies),
        GATE_TEST(test_racing_writers_get_unique_rising_serials_and_lose_no_record),
        GATE_TEST(test_record_freed_as_its_thread_gives_up_is_not_read_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
