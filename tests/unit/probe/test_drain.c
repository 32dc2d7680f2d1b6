/* The tracer reads the ring while the target's threads go on writing to it. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "gate/table.h"
#include "probe/fast/backlog.h"
#include "probe/fast/drain.h"

#include "tests/unit/unit.h"

static struct gate_shared *shared;
static void (*after_scan)(void);

/* A drain reads the clock just after it has scanned the ring, so this is where a test can act as a
 * thread that runs at that moment. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (after_scan)
        after_scan();
    after_scan = NULL;
    return (int)syscall(SYS_clock_gettime, clock, time);
}

/* The block gets a record, but its free finds the ring full. */
static void allocate_and_free_unreported(void)
{
    uint64_t serial = ++shared->serial;
    shared->records[serial] = (struct gate_record){.serial = serial,
                                                   .epoch = 1,
                                                   .kind = RECORD_ALLOCATION,
                                                   .has_stack = true,
                                                   .size = 100,
                                                   .rate = 1};
    shared->states[serial] = (uint32_t)(serial << RECORD_STATE_BITS) | RECORD_ABANDONED;
    table_leave_unreported(shared, serial);
}

static void test_free_without_a_record_is_not_dropped_ahead_of_its_allocation(void **state)
{
    (void)state;
    struct warnings warnings = {0};
    struct probe_group group = {
        .settings = {.signatures = KNOWN_SIGNATURES, .warnings = &warnings}};
    struct probe probe = {
        .group = &group, .heap = heap_create(NULL), .space = address_space_create(NULL)};
    free_history_init(&probe.frees);
    shared = xzalloc_aligned(CPU_SMALLEST_PAGE, align_up(gate_shared_size(1), CPU_SMALLEST_PAGE));
    shared->levels = 1;
    struct channel channel = {shared, .levels = 1, .max_levels = 1, .records = GATE_RECORDS};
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
    address_space_destroy(probe.space);
    warnings_release(&warnings);
    free(shared);
}

static void put_state(uint32_t index, uint64_t serial, enum record_state state)
{
    shared->records[index].serial = serial;
    shared->states[index] = (uint32_t)(serial << RECORD_STATE_BITS) | state;
}

static void test_backlog_is_in_order_however_far_apart_the_serial_numbers_are(void **state)
{
    (void)state;
    shared = xzalloc_aligned(CPU_SMALLEST_PAGE, align_up(gate_shared_size(1), CPU_SMALLEST_PAGE));
    struct backlog *backlog = xzalloc(1, sizeof *backlog);
    const uint64_t last = (UINT64_C(1) << 40) + 1;
    shared->serial = last;
    for (uint64_t age = 3; age < last; age *= 3) {
        put_state(0, last, RECORD_READY);
        put_state(1, last + 1, RECORD_READY); /* these two came after the scan began */
        put_state(2, last + 2, RECORD_WRITING);
        put_state(3, last - age, RECORD_PARKED);
        put_state(4, last - 2, RECORD_WRITING);
        put_state(GATE_RECORDS - 1, last - 1, RECORD_ABANDONED);
        backlog_list(&(struct channel){shared, .records = GATE_RECORDS}, backlog);
        assert_int_equal(backlog->count, 3);
        assert_int_equal(backlog->indexes[0], 3);
        assert_int_equal(backlog->indexes[1], GATE_RECORDS - 1);
        assert_int_equal(backlog->indexes[2], 0);
        assert_int_equal(backlog->oldest_unfinished, last - 2);
    }
    free(backlog);
    free(shared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_free_without_a_record_is_not_dropped_ahead_of_its_allocation),
        cmocka_unit_test(test_backlog_is_in_order_however_far_apart_the_serial_numbers_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
