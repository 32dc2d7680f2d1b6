#include <math.h>

#include "base/hash.h"
#include "heap/heap.h"
#include "heap/sampling.h"
#include "heap/snapshot_contents.h"

#include "tests/unit/unit.h"

#define NO_CAP ((struct sampling_rate){UINT64_MAX, UINT64_MAX})

static int create_heap(void **state)
{
    *state = heap_create(NULL);
    return 0;
}

static int destroy_heap(void **state)
{
    heap_destroy(*state);
    return 0;
}

static void allocate(struct heap *heap, uint64_t id, uint64_t size, uint64_t rate, uint64_t site)
{
    struct frame frames[] = {{NULL, site}, {NULL, 0x1000}};
    heap_allocate(
        heap, &(struct allocation){id, size, rate, .stack = {frames, .depth = COUNT_OF(frames)}});
}

static struct estimate total(const struct heap *heap, enum sample_type_id type)
{
    struct snapshot *snapshot = heap_snapshot(heap, UINT64_MAX);
    struct estimate sum = snapshot_total(snapshot, type);
    snapshot_destroy(snapshot);
    return sum;
}

static void assert_total(const struct heap *heap, enum sample_type_id type, double value,
                         double variance)
{
    struct estimate found = total(heap, type);
    if (found.value != value || found.variance != variance)
        fail_msg("%.17g with variance %.17g, not %.17g with %.17g", found.value, found.variance,
                 value, variance);
}

static void test_rate_one_is_exact(void **state)
{
    allocate(*state, 1, 0, 1, 10);
    allocate(*state, 2, 100, 1, 10);
    allocate(*state, 3, 1000000000007, 1, 20);
    heap_free(*state, 2);
    assert_total(*state, ALLOC_OBJECTS, 3, 0);
    assert_total(*state, ALLOC_SPACE, 1000000000107, 0);
    assert_total(*state, INUSE_OBJECTS, 2, 0);
    assert_total(*state, INUSE_SPACE, 1000000000007, 0);
}

static void test_each_sample_is_weighted_by_its_own_rate(void **state)
{
    allocate(*state, 1, 16, 64, 10);
    allocate(*state, 2, 16, 32, 10);
    allocate(*state, 3, 16, 16, 10);
    heap_free(*state, 2);
    assert_total(*state, ALLOC_OBJECTS, 4 + 2 + 1, 12 + 2);
    assert_total(*state, ALLOC_SPACE, 64 + 32 + 16, (12 + 2) * 256);
    assert_total(*state, INUSE_SPACE, 64 + 16, 12 * 256);
}

static void test_empty_request_counts_calls_but_no_bytes(void **state)
{
    allocate(*state, 1, 0, 8, 10);
    assert_total(*state, ALLOC_OBJECTS, 8, 56);
    assert_total(*state, ALLOC_SPACE, 0, 0);
}

static void test_nothing_is_in_use_once_all_is_freed(void **state)
{
    for (uint64_t id = 1; id <= 5000; id++)
        allocate(*state, id, id, 524287, 10);
    for (uint64_t id = 1; id <= 5000; id++)
        heap_free(*state, id);
    assert_total(*state, INUSE_OBJECTS, 0, 0);
    assert_total(*state, INUSE_SPACE, 0, 0);
}

static void test_freeing_a_block_that_is_not_live_changes_nothing(void **state)
{
    allocate(*state, 1, 10, 1, 10);
    allocate(*state, 2, 10, 1, 10);
    heap_free(*state, 1);
    heap_free(*state, 1);
    heap_free(*state, 99);
    heap_free(*state, 0);
    assert_total(*state, INUSE_SPACE, 10, 0);
}

static void test_exec_frees_all_and_keeps_the_history(void **state)
{
    allocate(*state, 1, 10, 1, 10);
    heap_free_all(*state);
    allocate(*state, 2, 5, 1, 10);
    assert_total(*state, INUSE_SPACE, 5, 0);
    assert_total(*state, ALLOC_SPACE, 15, 0);
}

static void test_sizes_share_a_row_up_to_the_next_power_of_two(void **state)
{
    const uint64_t sizes[] = {0, 1, 2, 3, 4, 5, 8, 9, UINT64_MAX};
    const uint64_t classes[] = {0, 1, 2, 4, 8, 16, UINT64_C(1) << 63};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        allocate(*state, i + 1, sizes[i], 1, 10);
    struct snapshot *snapshot = heap_snapshot(*state, UINT64_MAX);
    assert_int_equal(snapshot_rows(snapshot)->count, COUNT_OF(classes));
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        assert_int_equal(snapshot_rows(snapshot)->items[i].size_class, classes[i]);
    snapshot_destroy(snapshot);
}

static void test_truncated_stack_is_kept_apart_from_the_whole_one(void **state)
{
    struct frame frame = {NULL, 10};
    heap_allocate(*state, &(struct allocation){1, 8, 1, .stack = {&frame, 1, false}});
    heap_allocate(*state, &(struct allocation){2, 8, 1, .stack = {&frame, 1, true}});
    struct snapshot *snapshot = heap_snapshot(*state, UINT64_MAX);
    assert_int_equal(snapshot_rows(snapshot)->count, 2);
    assert_true(snapshot_rows(snapshot)->items[1].stack.truncated);
    snapshot_destroy(snapshot);
}

static void test_snapshot_does_not_change_as_the_heap_grows(void **state)
{
    allocate(*state, 1, 8, 1, 1);
    struct snapshot *before = heap_snapshot(*state, UINT64_MAX);
    heap_free(*state, 1);
    for (uint64_t i = 0; i < 40000; i++)
        allocate(*state, i + 2, 8, 1, 1 + i % 20000);
    struct snapshot *after = heap_snapshot(*state, UINT64_MAX);

    assert_int_equal(snapshot_rows(before)->count, 1);
    assert_int_equal(snapshot_rows(before)->items[0].stack.frames[0].address, 1);
    assert_true(snapshot_rows(before)->items[0].values[INUSE_SPACE].value == 8);
    assert_int_equal(snapshot_rows(after)->count, 20000);
    assert_int_equal(after->sampling.samples, 40001);
    assert_int_equal(after->sampling.live_samples, 40000);
    snapshot_destroy(before);
    snapshot_destroy(after);
}

static void test_estimates_lie_within_their_stated_error(void **state)
{
    const uint64_t sizes[] = {0, 24, 700, 5000}, rate = 4096, calls = 400000;
    uint64_t random = 1, bytes = 0;
    for (uint64_t id = 1; id <= calls; id++) {
        uint64_t size = sizes[id % COUNT_OF(sizes)];
        bytes += size;
        if (sampling_chooses(size, rate, random_next(&random)))
            allocate(*state, id, size, rate, 10);
    }
    struct estimate objects = total(*state, ALLOC_OBJECTS), space = total(*state, ALLOC_SPACE);
    assert_true(fabs(objects.value - (double)calls) < 4 * sqrt(objects.variance));
    assert_true(fabs(space.value - (double)bytes) < 4 * sqrt(space.variance));
    assert_true(sqrt(space.variance) < 0.01 * (double)bytes);
}

static void test_peak_keeps_what_each_stack_had_at_the_high_water_mark(void **state)
{
    allocate(*state, 1, 100, 1, 10);
    allocate(*state, 2, 200, 1, 20);
    heap_free(*state, 1);
    allocate(*state, 3, 400, 1, 30); /* the peak */
    heap_free(*state, 2);
    heap_free(*state, 3);
    allocate(*state, 4, 100, 1, 10);
    allocate(*state, 5, 500, 1, 40); /* only as high */
    const double expected[] = {0, 200, 400, 0};
    struct snapshot *snapshot = heap_snapshot(*state, UINT64_MAX);
    assert_int_equal(snapshot_rows(snapshot)->count, COUNT_OF(expected));
    for (size_t row = 0; row < COUNT_OF(expected); row++)
        assert_true(snapshot_rows(snapshot)->items[row].values[PEAK_SPACE].value == expected[row]);
    snapshot_destroy(snapshot);
}

static void test_thinning_bounds_the_live_samples_and_keeps_old_and_new_unbiased(void **state)
{
    enum {
        MOST = 4000,
        EACH = 200000,
        SIZE = 100
    };
    uint64_t random = 1, id = 0;
    for (uint64_t site = 1; site <= 2; site++) {
        for (int i = 0; i < EACH; i++) {
            struct map dropped = MAP_OF(bool);
            allocate(*state, ++id, SIZE, 1, site);
            heap_thin(*state, MOST, NO_CAP, &random, &dropped);
            map_clear(&dropped);
        }
    }
    struct snapshot *snapshot = heap_snapshot(*state, UINT64_MAX);
    assert_in_range(snapshot->sampling.live_samples, MOST / 5, MOST);
    VEC_EACH (row, snapshot_rows(snapshot)) {
        struct estimate live = row->values[INUSE_SPACE];
        assert_true(row->values[ALLOC_SPACE].value == EACH * SIZE);
        assert_true(fabs(live.value - EACH * SIZE) < 4 * sqrt(live.variance));
        assert_true(sqrt(live.variance) < 0.05 * EACH * SIZE);
    }
    snapshot_destroy(snapshot);
}

static struct amount bounded(const struct heap *heap, enum sample_type_id type)
{
    struct snapshot *snapshot = heap_snapshot(heap, UINT64_MAX);
    struct amount amount = sampling_bound_total(&snapshot->sampling, &SAMPLE_TYPES[type],
                                                snapshot_total(snapshot, type));
    snapshot_destroy(snapshot);
    return amount;
}

/* Allocates and frees a block under each of so many new stacks. */
static void churn_stacks(struct heap *heap, uint64_t *id, uint64_t stacks)
{
    while (stacks--) {
        ++*id;
        allocate(heap, *id, 8, 1, 0x2000 + *id);
        heap_free(heap, *id);
    }
}

static const struct snapshot_row *row_at(struct snapshot *snapshot, uint64_t site)
{
    VEC_EACH (row, snapshot_rows(snapshot)) {
        if (row->stack.frames[0].address == site)
            return row;
    }
    abort();
}

static void test_call_rate_limits_what_a_small_block_stands_for(void **state)
{
    struct stack_trace stack = {&(struct frame){NULL, 10}, .depth = 1};
    heap_allocate(*state, &(struct allocation){1, 8, 4096, stack, .call_rate = 16});
    heap_allocate(*state, &(struct allocation){2, 1024, 4096, stack, .call_rate = 16});
    assert_total(*state, ALLOC_OBJECTS, 16 + 4, 16 * 15 + 4 * 3);
    assert_total(*state, INUSE_SPACE, 128 + 4096, 128 * 120 + 4096 * 3072);
}

static void test_thinning_stops_at_its_cap(void **state)
{
    uint64_t random = 1;
    for (uint64_t id = 1; id <= 100000; id++) {
        struct map dropped = MAP_OF(bool);
        allocate(*state, id, 100, 1, 10);
        heap_thin(*state, 1000, (struct sampling_rate){400, UINT64_MAX}, &random, &dropped);
        map_clear(&dropped);
    }
    struct snapshot *snapshot = heap_snapshot(*state, UINT64_MAX);
    assert_int_equal(snapshot->sampling.coarsest[SAMPLE_LIVE].bytes, 400);
    assert_in_range(snapshot->sampling.live_samples, 24000, 38000);
    snapshot_destroy(snapshot);
}

static void test_rates_from_before_an_exec_do_not_widen_what_is_in_use(void **state)
{
    heap_note_poll(*state, 1 << 20, 1 << 10);
    heap_free_all(*state);
    allocate(*state, 1, 10, 1, 10);
    assert_true(amount_is_exact(bounded(*state, INUSE_SPACE)));
    assert_true(bounded(*state, ALLOC_SPACE).high > 3 << 20);
}

static void test_size_of_the_process_bounds_only_its_last_program(void **state)
{
    allocate(*state, 1, 100, 1, 10);
    heap_note_poll(*state, 1 << 20, 1 << 10);
    heap_note_final_size(*state, 5000, 9000);
    assert_true(bounded(*state, INUSE_SPACE).high == 5000);
    assert_true(bounded(*state, PEAK_SPACE).high == 9000);
    heap_free_all(*state);
    heap_note_final_size(*state, 2000, 3000);
    assert_true(bounded(*state, PEAK_SPACE).high >= 9000);
}

static void test_lost_calls_may_be_live_and_untracked_blocks_may_be_freed(void **state)
{
    struct stack_trace stack = {&(struct frame){NULL, 10}, .depth = 1};
    allocate(*state, 1, 100, 1, 10);
    heap_allocate(*state, &(struct allocation){2, 20, 1, stack, .untracked = true});
    heap_lose(*state, 1, 3);
    struct amount live = bounded(*state, INUSE_SPACE), peak = bounded(*state, PEAK_SPACE);
    assert_true(live.low == 100 && live.value == 120 && live.high == 123 && live.is_lossy);
    assert_true(peak.low == 100 && peak.high == 123);
}

static void test_late_stack_keeps_its_live_bytes_and_its_part_in_the_peak(void **state)
{
    uint64_t id = 0, leak = 7 << 20, spike = 8 << 20;
    churn_stacks(*state, &id, HEAP_MAX_STACKS);
    allocate(*state, ++id, 1000, 1, leak);
    allocate(*state, ++id, 500, 1, spike);
    heap_free(*state, id);
    struct snapshot *early = heap_snapshot(*state, UINT64_MAX);
    churn_stacks(*state, &id, 20000);
    struct snapshot *late = heap_snapshot(*state, UINT64_MAX);

    for (struct snapshot *each = early; each; each = each == early ? late : NULL) {
        assert_true(row_at(each, leak)->values[INUSE_SPACE].value == 1000);
        assert_true(row_at(each, leak)->values[ALLOC_SPACE].value == 0);
        assert_true(row_at(each, spike)->values[PEAK_SPACE].value == 500);
    }
    assert_int_equal(row_at(early, leak)->id, row_at(late, leak)->id);
    assert_int_equal(snapshot_rows(late)->count, HEAP_MAX_STACKS + 2 + 3); /* three sizes */
    assert_true(snapshot_total(late, ALLOC_OBJECTS).value == (double)id);
    snapshot_destroy(early);
    snapshot_destroy(late);
}

static void test_late_stacks_that_hold_nothing_take_no_memory(void **state)
{
    uint64_t id = 0;
    churn_stacks(*state, &id, HEAP_MAX_STACKS + 50000);
    struct snapshot *snapshot = heap_snapshot(*state, UINT64_MAX);
    assert_in_range(snapshot->contents->rows.count, HEAP_MAX_STACKS, HEAP_MAX_STACKS + 2000);
    snapshot_destroy(snapshot);
}

static size_t count_unshared(const struct pages *a, const struct pages *b)
{
    size_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        count += pages_read(a, i) != pages_read(b, i);
    return count;
}

static void test_snapshots_share_all_but_the_pages_that_changed(void **state)
{
    for (uint64_t id = 1; id <= 10000; id++)
        allocate(*state, id, 8, 1, id);
    struct snapshot *before = heap_snapshot(*state, UINT64_MAX);
    heap_free(*state, 5000);
    struct snapshot *after = heap_snapshot(*state, UINT64_MAX);
    assert_in_range(count_unshared(&before->contents->rows, &after->contents->rows), 1, 100);
    assert_in_range(count_unshared(&before->contents->blocks, &after->contents->blocks), 1, 100);
    assert_true(snapshot_total(before, INUSE_OBJECTS).value == 10000);
    assert_true(snapshot_total(after, INUSE_OBJECTS).value == 9999);
    snapshot_destroy(before);
    snapshot_destroy(after);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_peak_keeps_what_each_stack_had_at_the_high_water_mark,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(
            test_thinning_bounds_the_live_samples_and_keeps_old_and_new_unbiased, create_heap,
            destroy_heap),
        cmocka_unit_test_setup_teardown(test_rate_one_is_exact, create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_each_sample_is_weighted_by_its_own_rate, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_empty_request_counts_calls_but_no_bytes, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_nothing_is_in_use_once_all_is_freed, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_freeing_a_block_that_is_not_live_changes_nothing,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_exec_frees_all_and_keeps_the_history, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_sizes_share_a_row_up_to_the_next_power_of_two,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_truncated_stack_is_kept_apart_from_the_whole_one,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_snapshot_does_not_change_as_the_heap_grows,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_estimates_lie_within_their_stated_error, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_call_rate_limits_what_a_small_block_stands_for,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_thinning_stops_at_its_cap, create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_rates_from_before_an_exec_do_not_widen_what_is_in_use,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_size_of_the_process_bounds_only_its_last_program,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(
            test_lost_calls_may_be_live_and_untracked_blocks_may_be_freed, create_heap,
            destroy_heap),
        cmocka_unit_test_setup_teardown(
            test_late_stack_keeps_its_live_bytes_and_its_part_in_the_peak, create_heap,
            destroy_heap),
        cmocka_unit_test_setup_teardown(test_late_stacks_that_hold_nothing_take_no_memory,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_snapshots_share_all_but_the_pages_that_changed,
                                        create_heap, destroy_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
