/* The table of sampled blocks and its counting filter. The tracer's sweep is modelled on
 * src/probe/fast/drain.c. */
#include "fixture.h"
#include "gate/table.h"

#define HEAP UINT64_C(0x7f0000000000)

/* Addresses this far apart share a counter of the filter. */
#define FILTER_PERIOD ((uint64_t)GATE_FILTER_SIZE << GATE_FILTER_SHIFT)

static uint64_t block(uint64_t number)
{
    return HEAP + 16 * number;
}

/* The byte that a thunk tests. */
static uint8_t filter_of(const struct gate_shared *shared, uint64_t address)
{
    return shared->filter[((uint32_t)address >> GATE_FILTER_SHIFT) & (GATE_FILTER_SIZE - 1)];
}

static uint64_t capacity(const struct gate_shared *shared)
{
    return table_buckets_before(shared->levels) * BUCKET_BLOCKS;
}

static void assert_no_entries(const struct gate_shared *shared)
{
    for (uint64_t i = 0; i < capacity(shared); i++) {
        assert_int_equal(shared->buckets[i / BUCKET_BLOCKS].addresses[i % BUCKET_BLOCKS], 0);
        assert_int_equal(shared->buckets[i / BUCKET_BLOCKS].ids[i % BUCKET_BLOCKS], 0);
    }
}

static void assert_empty(const struct gate_shared *shared)
{
    assert_no_entries(shared);
    for (size_t i = 0; i < GATE_FILTER_SIZE; i++)
        assert_int_equal(shared->filter[i], 0);
}

/* Finds addresses that share the first bucket and one counter. The table must be empty. */
static void find_colliding(struct gate_shared *shared, uint64_t *addresses, size_t count)
{
    for (uint64_t i = 0, found = 0; found < count; i++) {
        uint64_t address = HEAP + i * FILTER_PERIOD;
        assert_true(i < 100 * count * TABLE_FIRST_BUCKETS);
        assert_true(table_insert(shared, address, 1));
        if (shared->buckets[0].addresses[0] == address)
            addresses[found++] = address;
        assert_int_equal(table_take(shared, address), 1);
    }
}

/* Offers the table far more blocks than it can hold, each with its number as its id. Returns how
 * many it accepted. */
static uint64_t overfill(struct gate_shared *shared)
{
    uint64_t accepted = 0;
    for (uint64_t number = 1; number <= 8 * capacity(shared); number++)
        accepted += table_insert(shared, block(number), number);
    return accepted;
}

/* Removes the unreported frees, and returns the sum of their ids. */
static uint64_t sweep_unreported(struct gate_shared *shared)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < table_buckets_before(shared->levels); i++) {
        struct gate_bucket *bucket = &shared->buckets[i];
        for (size_t place = 0; place < BUCKET_BLOCKS; place++) {
            uint64_t id = bucket->ids[place];
            if (bucket->addresses[place] == BLOCK_UNREPORTED &&
                table_take_at(shared, bucket, place, id))
                sum += id;
        }
    }
    return sum;
}

/* ---- inserting and taking */

static void test_block_is_taken_once_with_its_id(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    const uint64_t first_id = UINT64_C(1) << 40;
    for (uint64_t i = 0; i < 1000; i++)
        assert_true(table_insert(shared, block(i), first_id + i));
    for (uint64_t i = 0; i < 1000; i++) {
        assert_int_equal(table_take(shared, block(i)), first_id + i);
        assert_int_equal(table_take(shared, block(i)), 0);
    }
    assert_empty(shared);
}

static void test_address_that_only_collides_with_a_block_takes_nothing(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    uint64_t addresses[2];
    find_colliding(shared, addresses, COUNT_OF(addresses));
    assert_true(table_insert(shared, addresses[0], 7));
    assert_int_equal(table_take(shared, addresses[1]), 0);
    assert_int_equal(table_take(shared, 0), 0);
    assert_int_equal(table_take(shared, addresses[0]), 7);
}

static void test_entry_is_taken_by_position_only_with_its_current_id(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    struct gate_bucket *bucket = &shared->buckets[0];
    uint64_t address;
    find_colliding(shared, &address, 1);
    assert_true(table_insert(shared, address, 7));
    assert_true(table_take_at(shared, bucket, 0, 7));
    assert_false(table_take_at(shared, bucket, 0, 7));
    assert_empty(shared);

    assert_true(table_insert(shared, address, 8));
    assert_false(table_take_at(shared, bucket, 0, 7));
    assert_int_equal(table_take(shared, address), 8);
}

static void test_entry_of_a_suspended_inserter_is_neither_taken_nor_reused(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    struct gate_bucket *bucket = &shared->buckets[0];
    uint64_t addresses[2];
    find_colliding(shared, addresses, COUNT_OF(addresses));
    bucket->addresses[0] = addresses[0]; /* its id is not stored yet */

    assert_false(table_take_at(shared, bucket, 0, 0));
    assert_true(table_insert(shared, addresses[1], 7));
    assert_int_equal(table_take(shared, addresses[0]), 0);
    assert_int_equal(table_take(shared, addresses[1]), 7);
    assert_int_equal(bucket->addresses[0], addresses[0]);
}

/* ---- buckets and levels */

static void test_full_bucket_refuses_a_block_until_one_is_taken(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    uint64_t addresses[BUCKET_BLOCKS + 1];
    find_colliding(shared, addresses, COUNT_OF(addresses));
    for (size_t i = 0; i < BUCKET_BLOCKS; i++)
        assert_true(table_insert(shared, addresses[i], i + 1));
    uint64_t extra = addresses[BUCKET_BLOCKS];
    assert_false(table_insert(shared, extra, 99));
    assert_int_equal(filter_of(shared, extra), BUCKET_BLOCKS);
    assert_int_equal(table_take(shared, extra), 0);

    assert_int_equal(table_take(shared, addresses[3]), 4);
    assert_true(table_insert(shared, extra, 99));
    assert_int_equal(table_take(shared, extra), 99);
}

static void test_overflow_goes_to_a_new_level_and_is_found_past_emptied_entries(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    uint64_t addresses[4 * BUCKET_BLOCKS];
    find_colliding(shared, addresses, COUNT_OF(addresses));
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        if (i == BUCKET_BLOCKS)
            fixture_add_level(shared);
        assert_true(table_insert(shared, addresses[i], i + 1));
    }
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        assert_int_equal(table_take(shared, addresses[i]), i + 1);
    assert_empty(shared);
}

static void test_every_entry_of_every_level_can_be_used(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    fixture_add_level(shared);
    fixture_add_level(shared);
    assert_int_equal(overfill(shared), (1 + 4 + 16) * TABLE_FIRST_BUCKETS * BUCKET_BLOCKS);
    for (uint64_t number = 1; number <= 8 * capacity(shared); number++) {
        uint64_t id = table_take(shared, block(number));
        assert_true(id == 0 || id == number);
    }
    assert_empty(shared);
}

/* ---- the filter */

static void test_filter_counts_the_blocks_that_share_a_counter(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    const uint64_t address = block(0xabcde);
    for (uint64_t i = 0; i < 3; i++) {
        assert_true(table_insert(shared, address + i * FILTER_PERIOD, i + 1));
        assert_int_equal(filter_of(shared, address), i + 1);
    }
    assert_int_equal(filter_of(shared, address - 16), 0);
    assert_int_equal(filter_of(shared, address + 16), 0);
    for (uint64_t i = 0; i < 3; i++) {
        assert_int_equal(table_take(shared, address + i * FILTER_PERIOD), i + 1);
        assert_int_equal(filter_of(shared, address), 2 - i);
    }
}

static void test_saturated_counter_stays_so_and_hides_no_block(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    for (uint64_t i = 0; i < 300; i++) {
        assert_true(table_insert(shared, HEAP + i * FILTER_PERIOD, i + 1));
        assert_int_equal(filter_of(shared, HEAP), min_u64(i + 1, FILTER_MAX_COUNT));
    }
    for (uint64_t i = 0; i < 300; i++) {
        assert_int_equal(table_take(shared, HEAP + i * FILTER_PERIOD), i + 1);
        assert_int_equal(filter_of(shared, HEAP), FILTER_MAX_COUNT);
    }
    assert_no_entries(shared);
}

/* The target can write to the filter, so the tracer may find a block whose counter is zero. */
static void test_counter_at_zero_does_not_wrap(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    shared->buckets[0].addresses[0] = HEAP;
    shared->buckets[0].ids[0] = 7;
    assert_true(table_take_at(shared, &shared->buckets[0], 0, 7));
    assert_empty(shared);
}

/* ---- unreported frees */

static void test_unreported_frees_are_counted_and_left_for_the_sweep(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    assert_true(table_insert(shared, HEAP, 5000));
    for (uint64_t id = 1; id <= 1000; id++)
        table_leave_unreported(shared, id);
    assert_int_equal(shared->unreported_frees, 1000);
    assert_int_equal(sweep_unreported(shared), 1000 * 1001 / 2);
    assert_int_equal(table_take(shared, HEAP), 5000);
    assert_no_entries(shared);
}

static void test_unreported_free_finds_room_when_half_the_buckets_are_full(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    overfill(shared);
    for (size_t i = 0; i < TABLE_FIRST_BUCKETS; i += 2) {
        for (size_t place = 0; place < BUCKET_BLOCKS; place++)
            assert_int_not_equal(table_take(shared, shared->buckets[i].addresses[place]), 0);
    }
    for (uint64_t id = 1; id <= 1000; id++)
        table_leave_unreported(shared, id);
    assert_int_equal(sweep_unreported(shared), 1000 * 1001 / 2);
}

static void test_unreported_free_evicts_nothing_from_a_full_table(void **state)
{
    struct gate_shared *shared = ((struct fixture *)*state)->shared;
    overfill(shared);
    table_leave_unreported(shared, UINT32_MAX);
    for (uint64_t i = 0; i < capacity(shared); i++) {
        const struct gate_bucket *bucket = &shared->buckets[i / BUCKET_BLOCKS];
        assert_int_equal(bucket->addresses[i % BUCKET_BLOCKS],
                         block(bucket->ids[i % BUCKET_BLOCKS]));
    }
}

/* ---- races */

#define IDS_EACH 500000

static uint64_t contended[WORKERS]; /* an address for each worker, all in the first bucket */
static _Atomic uint8_t times_taken[WORKERS * IDS_EACH + 1];

/* Allocates and frees one address over and over. Returns how often the table misbehaved. */
static uint64_t insert_and_take(struct worker *worker)
{
    uint64_t address = contended[worker->number], errors = 0;
    for (uint64_t i = 1; i <= IDS_EACH && !worker->fixture->ending; i++) {
        uint64_t id = (uint64_t)worker->number * IDS_EACH + i;
        errors += !table_insert(worker->shared, address, id);
        uint64_t taken = table_take(worker->shared, address);
        if (taken == id)
            times_taken[id]++;
        else
            errors += taken != 0;
    }
    return errors;
}

static void start_race(struct fixture *fixture)
{
    for (size_t id = 0; id < COUNT_OF(times_taken); id++)
        atomic_init(&times_taken[id], 0);
    find_colliding(fixture->shared, contended, WORKERS);
    for (unsigned i = 0; i < WORKERS; i++)
        worker_start(fixture, insert_and_take);
}

static void assert_each_id_was_taken_once(struct fixture *fixture)
{
    for (unsigned i = 0; i < WORKERS; i++)
        assert_int_equal(worker_join(&fixture->workers[i]), 0);
    for (size_t id = 1; id < COUNT_OF(times_taken); id++)
        assert_int_equal(times_taken[id], 1);
    assert_empty(fixture->shared);
}

static void test_threads_that_share_a_bucket_each_get_their_own_ids_back(void **state)
{
    start_race(*state);
    assert_each_id_was_taken_once(*state);
}

static void test_id_goes_to_either_its_thread_or_the_tracer_but_never_both(void **state)
{
    struct fixture *fixture = *state;
    struct gate_bucket *bucket = &fixture->shared->buckets[0];
    start_race(fixture);
    while (!workers_finished(fixture)) {
        assert_before_deadline(fixture);
        for (size_t place = 0; place < BUCKET_BLOCKS; place++) {
            uint64_t id = bucket->ids[place];
            if (table_take_at(fixture->shared, bucket, place, id))
                times_taken[id]++;
        }
    }
    assert_each_id_was_taken_once(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GATE_TEST(test_block_is_taken_once_with_its_id),
        GATE_TEST(test_address_that_only_collides_with_a_block_takes_nothing),
        GATE_TEST(test_entry_is_taken_by_position_only_with_its_current_id),
        GATE_TEST(test_entry_of_a_suspended_inserter_is_neither_taken_nor_reused),
        GATE_TEST(test_full_bucket_refuses_a_block_until_one_is_taken),
        GATE_TEST(test_overflow_goes_to_a_new_level_and_is_found_past_emptied_entries),
        GATE_TEST(test_every_entry_of_every_level_can_be_used),
        GATE_TEST(test_filter_counts_the_blocks_that_share_a_counter),
        GATE_TEST(test_saturated_counter_stays_so_and_hides_no_block),
        GATE_TEST(test_counter_at_zero_does_not_wrap),
        GATE_TEST(test_unreported_frees_are_counted_and_left_for_the_sweep),
        GATE_TEST(test_unreported_free_finds_room_when_half_the_buckets_are_full),
        GATE_TEST(test_unreported_free_evicts_nothing_from_a_full_table),
        GATE_TEST(test_threads_that_share_a_bucket_each_get_their_own_ids_back),
        GATE_TEST(test_id_goes_to_either_its_thread_or_the_tracer_but_never_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
