/* The gate's handling of a call: when its table is full and cannot grow, and after a sampled block
 * was freed. */
#include "gate/call.c" /* NOLINT(bugprone-suspicious-include): call.c has no header for its functions */

#include <string.h>

#include "tests/unit/unit.h"

/* What gate.ld.in defines in the real gate. The table has one level. */
const char gate_start[1];
struct gate_local gate_local;
_Alignas(struct gate_shared) char memory[sizeof(struct gate_shared) +
                                         TABLE_FIRST_BUCKETS * sizeof(struct gate_bucket)];
__asm__(".globl gate_shared\n.set gate_shared, memory");

#define BLOCK 0x1000
#define ID 7

static const struct gate_hook FREE = {.spec = {ROLE_FREE, .block = 1}};
static const struct gate_hook REALLOC = {.spec = {ROLE_RESIZE, .block = 1, .size = 2}};

static int track_one_block(void **state)
{
    (void)state;
    memset(memory, 0, sizeof memory);
    gate_local.epoch = gate_shared.owner = gate_shared.levels = gate_shared.max_levels = 1;
    gate_shared.stalled = true; /* so that nothing waits for a tracer */
    return table_insert(&gate_shared, BLOCK, ID) ? 0 : -1;
}

static void fill_table(void)
{
    for (uint64_t i = 1; i <= 100 * TABLE_FIRST_BUCKETS; i++)
        table_insert(&gate_shared, BLOCK + 16 * i, ID + i);
}

static void fill_ring(void)
{
    while (ring_claim(&gate_shared))
        continue;
}

/* Every argument is BLOCK, and the rate is 0, so nothing is sampled. */
static struct gate_call call_of(const struct gate_hook *hook)
{
    struct gate_call call = {.hook = hook};
    for (size_t i = 0; i < CPU_FRAME_REGISTERS; i++)
        call.registers.value[i] = BLOCK;
    return call;
}

static void fail_to_resize(void (*meanwhile)(void))
{
    struct gate_call call = call_of(&REALLOC);
    assert_true(gate_before(&call));
    meanwhile();
    gate_set_result(&call.registers, 0);
    gate_after(&call);
}

static void test_block_of_a_failed_realloc_is_tracked_again(void **state)
{
    (void)state;
    fail_to_resize(fill_ring);
    assert_int_equal(table_take(&gate_shared, BLOCK), ID);
    assert_int_equal(gate_shared.lost_frees, 0);
}

static void test_it_is_counted_if_its_entry_was_taken_meanwhile(void **state)
{
    (void)state;
    fail_to_resize(fill_table);
    assert_int_equal(table_take(&gate_shared, BLOCK), 0);
    assert_int_equal(gate_shared.lost_frees, 1);
}

static void test_free_with_a_full_ring_is_left_in_the_table(void **state)
{
    (void)state;
    struct gate_call call = call_of(&FREE);
    fill_ring();
    assert_false(gate_before(&call));
    assert_int_equal(gate_shared.unreported_frees, 1);
    assert_int_equal(gate_shared.lost_free_calls, 1);
    assert_int_equal(gate_shared.lost_frees, 0);
}

static void test_it_is_counted_if_the_table_is_full_too(void **state)
{
    (void)state;
    struct gate_call call = call_of(&FREE);
    fill_ring();
    fill_table();
    assert_false(gate_before(&call));
    assert_int_equal(gate_shared.lost_frees, 1);
}

static size_t count_records(void)
{
    size_t count = 0;
    for (size_t i = 0; i < GATE_RECORDS; i++)
        count += gate_shared.states[i] != 0;
    return count;
}

static void free_block(const struct gate_hook *hook)
{
    struct gate_call call = call_of(hook);
    assert_false(gate_before(&call));
}

static void test_only_two_later_frees_of_a_sampled_address_are_reported(void **state)
{
    (void)state;
    for (int i = 0; i < 10; i++)
        free_block(&FREE);
    assert_int_equal(count_records(), 3);
    assert_int_equal(gate_shared.filter[BLOCK >> GATE_FILTER_SHIFT], 0);
    for (uint64_t serial = 1; serial <= 3; serial++) {
        const struct gate_record *record = &gate_shared.records[serial];
        assert_int_equal(record->freed, serial == 1 ? ID : 0);
        assert_int_equal(record->address, BLOCK);
        assert_int_equal(record->ends_watch, serial == 3);
        assert_false(record->has_stack);
    }
}

static void test_watch_leaves_the_count_of_a_new_block_alone(void **state)
{
    (void)state;
    free_block(&FREE);
    assert_true(table_insert(&gate_shared, BLOCK, ID + 1));
    while (table_take_watch(&gate_shared, BLOCK))
        continue;
    assert_int_equal(gate_shared.filter[BLOCK >> GATE_FILTER_SHIFT], 1);
    assert_int_equal(table_take(&gate_shared, BLOCK), ID + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_block_of_a_failed_realloc_is_tracked_again, track_one_block),
        cmocka_unit_test_setup(test_it_is_counted_if_its_entry_was_taken_meanwhile,
                               track_one_block),
        cmocka_unit_test_setup(test_free_with_a_full_ring_is_left_in_the_table, track_one_block),
        cmocka_unit_test_setup(test_it_is_counted_if_the_table_is_full_too, track_one_block),
        cmocka_unit_test_setup(test_only_two_later_frees_of_a_sampled_address_are_reported,
                               track_one_block),
        cmocka_unit_test_setup(test_watch_leaves_the_count_of_a_new_block_alone, track_one_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
