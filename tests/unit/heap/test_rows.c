/* Rows are kept by thread label, in bounded memory. */
#include <stdio.h>

#include "heap/heap.h"
#include "heap/rows.h"

#include "tests/unit/unit.h"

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

/* One byte, under a label that lasts only for the call. With an id, the block stays live. */
static void allocate(struct heap *heap, uint64_t id, uint64_t site, unsigned thread)
{
    char label[16];
    struct frame frame = {NULL, 0x1000 + site};
    snprintf(label, sizeof label, "%u", thread);
    heap_allocate(heap, &(struct allocation){id, 1, 1, {&frame, .depth = 1}, .thread = label});
}

struct sums {
    size_t rows;
    double allocated, live;
};

/* Of the rows with that label, or with none. */
static struct sums sums_of(const struct heap *heap, const char *label)
{
    struct sums sums = {0};
    struct snapshot *snapshot = heap_snapshot(heap, UINT64_MAX);
    VEC_EACH (row, snapshot_rows(snapshot)) {
        if (label && row->thread ? strcmp(label, row->thread) != 0 : label != row->thread)
            continue;
        sums.rows++;
        sums.allocated += row->values[ALLOC_SPACE].value;
        sums.live += row->values[INUSE_SPACE].value;
    }
    snapshot_destroy(snapshot);
    return sums;
}

static void test_labels_past_the_limit_are_dropped(void **state)
{
    for (unsigned thread = 0; thread < ROWS_MAX_LABELS + 10; thread++)
        allocate(*state, 0, 0, thread);
    allocate(*state, 0, 0, 254);
    assert_int_equal(sums_of(*state, "254").rows, 1);
    assert_int_equal(sums_of(*state, "254").allocated, 2);
    assert_int_equal(sums_of(*state, NULL).rows, 1);
    assert_int_equal(sums_of(*state, NULL).allocated, 10);
}

static void test_rows_past_the_limit_have_no_label(void **state)
{
    const size_t sites = ROWS_MAX_LABELLED / 2;
    for (unsigned thread = 0; thread < 5; thread++) {
        for (size_t site = 0; site < sites; site++)
            allocate(*state, 0, site, thread);
    }
    allocate(*state, 0, 0, 1);
    assert_int_equal(sums_of(*state, "1").allocated, sites + 1);
    assert_int_equal(sums_of(*state, "2").rows, 0);
    assert_int_equal(sums_of(*state, NULL).rows, sites);
    assert_int_equal(sums_of(*state, NULL).allocated, 3 * sites);
}

static void test_late_rows_keep_their_labels_through_sweeps(void **state)
{
    for (size_t site = 0; site < HEAP_MAX_STACKS; site++)
        allocate(*state, 0, site, 0);
    for (uint64_t id = 1; id <= 6000; id++)
        allocate(*state, id, HEAP_MAX_STACKS + id % 1500, 1 + (id > 1500 && id <= 3000));
    assert_int_equal(sums_of(*state, "1").rows, 1500);
    assert_int_equal(sums_of(*state, "1").live, 4500);
    assert_int_equal(sums_of(*state, "2").live, 1500);
}

static void test_short_memory_adds_no_labelled_row(void **state)
{
    allocate(*state, 0, 0, 1);
    heap_limit_growth(*state, GROWTH_LARGE_BLOCKS);
    allocate(*state, 0, 0, 1);
    allocate(*state, 0, 0, 2);
    assert_int_equal(sums_of(*state, "1").allocated, 2);
    assert_int_equal(sums_of(*state, NULL).allocated, 1);
}

#define WITH_HEAP(test) cmocka_unit_test_setup_teardown(test, create_heap, destroy_heap)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_HEAP(test_labels_past_the_limit_are_dropped),
        WITH_HEAP(test_rows_past_the_limit_have_no_label),
        WITH_HEAP(test_late_rows_keep_their_labels_through_sweeps),
        WITH_HEAP(test_short_memory_adds_no_labelled_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
