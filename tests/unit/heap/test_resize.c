/* Blocks that are resized: their age, and what shrinking them does to the totals. */
#include "base/clock.h"
#include "heap/heap.h"

#include "tests/unit/unit.h"

enum {
    RATE = 1000,
    BUILDER = 0x1000,
    QUEUE = 0x2000,
};

/* Blocks count as old if they are from no later than this. */
static uint64_t cutoff;

static int create_heap(void **state)
{
    *state = heap_create(NULL);
    heap_note_poll(*state, 1, 0);
    cutoff = clock_now() + SECOND;
    return 0;
}

static int destroy_heap(void **state)
{
    heap_destroy(*state);
    return 0;
}

/* The call is made after the cutoff, unless it gives its own time. */
static void call(struct heap *heap, uint64_t site, struct allocation allocation)
{
    allocation.stack = (struct stack_trace){&(struct frame){NULL, site}, .depth = 1};
    allocation.time = allocation.time ? allocation.time : cutoff + SECOND;
    allocation.rate = max_u64(allocation.rate, 1);
    heap_allocate(heap, &allocation);
}

static uint64_t total(const struct heap *heap, enum sample_type_id type, uint64_t allocated_by)
{
    struct snapshot *snapshot = heap_snapshot(heap, allocated_by);
    double value = snapshot_total(snapshot, type).value;
    snapshot_destroy(snapshot);
    return (uint64_t)value;
}

static uint64_t old_bytes(const struct heap *heap)
{
    return total(heap, INUSE_SPACE, cutoff);
}

static void test_resized_block_is_as_old_as_its_first(void **state)
{
    call(*state, QUEUE, (struct allocation){1, 100, .time = cutoff});
    call(*state, QUEUE, (struct allocation){2, 200, .resizes = true, .old_id = 1});
    call(*state, QUEUE, (struct allocation){3, 300, .resizes = true, .old_id = 2});
    call(*state, BUILDER, (struct allocation){4, .size = 1000});
    call(*state, BUILDER, (struct allocation){5, 2000, .resizes = true, .old_id = 4});
    assert_int_equal(old_bytes(*state), 300);
    assert_int_equal(total(*state, INUSE_SPACE, NEVER), 2300);
    assert_int_equal(total(*state, INUSE_SPACE, cutoff - 1), 0);
}

static void build_and_free_buffers(struct heap *heap, uint64_t size, uint64_t rate)
{
    for (uint64_t id = 100; id < 110; id++) {
        call(heap, BUILDER, (struct allocation){id, size, rate, .resizes = true});
        heap_free(heap, id);
    }
}

static void test_block_from_before_the_attach_is_old(void **state)
{
    build_and_free_buffers(*state, 5000, 1);
    call(*state, BUILDER, (struct allocation){1, 5000, .resizes = true});
    assert_int_equal(old_bytes(*state), 5000);
}

static void test_unknown_age_is_old_unless_the_stack_frees_its_buffers(void **state)
{
    build_and_free_buffers(*state, 5000, RATE);
    call(*state, BUILDER, (struct allocation){1, 5000, RATE, .resizes = true});
    call(*state, QUEUE, (struct allocation){2, 7000, RATE, .resizes = true});
    assert_int_equal(old_bytes(*state), 7000);
}

static void test_end_of_a_small_sample_does_not_show_that_it_was_freed(void **state)
{
    build_and_free_buffers(*state, 100, RATE);
    call(*state, BUILDER, (struct allocation){1, 100, RATE, .resizes = true});
    call(*state, BUILDER, (struct allocation){2, 5000, RATE, .resizes = true});
    assert_int_equal(old_bytes(*state), RATE + 5000);
}

static void test_shrunk_block_keeps_its_age_count_and_peak(void **state)
{
    call(*state, QUEUE, (struct allocation){1, 4000, .time = cutoff});
    heap_shrink(*state, 1, 1000);
    heap_shrink(*state, 2, 1000);
    assert_int_equal(old_bytes(*state), 3000);
    assert_int_equal(total(*state, INUSE_OBJECTS, NEVER), 1);
    assert_int_equal(total(*state, PEAK_SPACE, NEVER), 4000);
    assert_int_equal(total(*state, ALLOC_SPACE, NEVER), 4000);

    call(*state, BUILDER, (struct allocation){2, .size = 1500});
    heap_shrink(*state, 1, 5000);
    assert_int_equal(total(*state, INUSE_SPACE, NEVER), 1500);
    assert_int_equal(total(*state, PEAK_SPACE, NEVER), 4500);
}

static void test_shrunk_sample_stands_for_as_many_blocks(void **state)
{
    call(*state, QUEUE, (struct allocation){1, 100, .rate = RATE});
    heap_shrink(*state, 1, 75);
    assert_int_equal(total(*state, INUSE_SPACE, NEVER), RATE / 4);
    assert_int_equal(total(*state, INUSE_OBJECTS, NEVER), 10);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_heap, destroy_heap)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_resized_block_is_as_old_as_its_first),
        TEST(test_block_from_before_the_attach_is_old),
        TEST(test_unknown_age_is_old_unless_the_stack_frees_its_buffers),
        TEST(test_end_of_a_small_sample_does_not_show_that_it_was_freed),
        TEST(test_shrunk_block_keeps_its_age_count_and_peak),
        TEST(test_shrunk_sample_stands_for_as_many_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
