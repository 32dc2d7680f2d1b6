/* The tracer reads the ring while the target's threads go on writing to it. */
#include <stdlib.h>

#include "gate/table.h"
#include "probe/fast/drain.h"

#include "tests/unit/unit.h"

static struct gate_shared *shared;
static void (*after_scan)(void);

static int compare_through(const void *left, const void *right, void *compare)
{
    return (*(comparison_fn_t *)compare)(left, right);
}

/* A drain sorts the records just after it has scanned the ring, so this is where a test can act as
 * a thread that runs at that moment. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names
void qsort(void *items, size_t count, size_t size, comparison_fn_t compare)
{
    qsort_r(items, count, size, compare_through, &compare);
    if (after_scan)
        after_scan();
    after_scan = NULL;
}

/* The block gets a record, but its free finds the ring full. */
static void allocate_and_free_unreported(void)
{
    uint64_t serial = ++shared->serial;
    shared->records[serial] = (struct gate_record){
        .serial = serial, .epoch = 1, .kind = RECORD_ALLOCATION, .size = 100, .rate = 1};
    shared->states[serial] = (uint32_t)(serial << RECORD_STATE_BITS) | RECORD_ABANDONED;
    table_leave_unreported(shared, serial);
}

static void test_free_without_a_record_is_not_dropped_ahead_of_its_allocation(void **state)
{
    (void)state;
    struct warnings warnings = {0};
    struct probe_group group = {
        .settings = {.signatures = KNOWN_SIGNATURES, .warnings = &warnings}};
    struct probe probe = {.group = &group, .heap = heap_create(NULL)};
    free_history_init(&probe.frees);
    shared = xzalloc_aligned(CPU_PAGE_SIZE, align_up(gate_shared_size(1), CPU_PAGE_SIZE));
    shared->levels = 1;
    struct channel channel = {shared, .levels = 1, .max_levels = 1};
    struct drain drain = {&probe, &channel, .epoch = 1};

    allocate_and_free_unreported();
    after_scan = allocate_and_free_unreported;
    assert_int_equal(drain_records(&drain, 0), 1);
    assert_int_equal(drain_records(&drain, 0), 1);

    struct snapshot *snapshot = heap_snapshot(probe.heap, UINT64_MAX);
    assert_int_equal(snapshot_total(snapshot, ALLOC_SPACE).value, 200);
    assert_int_equal(snapshot_total(snapshot, INUSE_SPACE).value, 0);
    snapshot_destroy(snapshot);
    free_history_release(&probe.frees);
    heap_destroy(probe.heap);
    warnings_release(&warnings);
    free(shared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_free_without_a_record_is_not_dropped_ahead_of_its_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
