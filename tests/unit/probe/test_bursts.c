#include "base/clock.h"
#include "probe/bursts.h"

#include "tests/unit/unit.h"

enum {
    COMPILER = 1,
    OTHER
};

static const struct heap_totals LARGE = {8 << 20, 16384, 400}, SMALL = {4096, 40, 40};

static void assert_starts_at(struct bursts *bursts, uint64_t program, uint64_t now, uint64_t bytes,
                             uint64_t calls)
{
    struct sampling_rate rate = bursts_first_rate(bursts, program, now);
    assert_int_equal(rate.bytes, bytes);
    assert_int_equal(rate.calls, calls);
}

static struct bursts use_up_bursts(void)
{
    struct bursts bursts = bursts_create();
    for (int run = 0; run < 8; run++) {
        assert_starts_at(&bursts, COMPILER, SECOND, 1, 1);
        bursts_note_run(&bursts, COMPILER, LARGE, SECOND);
    }
    return bursts;
}

static void
test_frequent_program_starts_at_a_rate_that_suits_it_until_there_is_a_pause(void **state)
{
    (void)state;
    struct bursts bursts = use_up_bursts();
    assert_starts_at(&bursts, COMPILER, SECOND, 256 << 10, 512);
    assert_starts_at(&bursts, COMPILER, 2 * SECOND, 1, 1);
    bursts_release(&bursts);
}

static void test_program_starts_exactly_until_it_has_run_twice(void **state)
{
    (void)state;
    struct bursts bursts = use_up_bursts();
    for (int run = 0; run < 2; run++) {
        assert_starts_at(&bursts, OTHER, SECOND, 1, 1);
        bursts_note_run(&bursts, OTHER, LARGE, SECOND);
    }
    assert_starts_at(&bursts, OTHER, SECOND, 256 << 10, 512);
    bursts_release(&bursts);
}

static void test_smaller_of_the_last_two_runs_decides(void **state)
{
    (void)state;
    struct bursts bursts = use_up_bursts();
    bursts_note_run(&bursts, COMPILER, SMALL, SECOND);
    bursts_note_run(&bursts, COMPILER, LARGE, SECOND);
    assert_starts_at(&bursts, COMPILER, SECOND, 1, 1);
    bursts_release(&bursts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            test_frequent_program_starts_at_a_rate_that_suits_it_until_there_is_a_pause),
        cmocka_unit_test(test_program_starts_exactly_until_it_has_run_twice),
        cmocka_unit_test(test_smaller_of_the_last_two_runs_decides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
