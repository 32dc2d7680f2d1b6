#include "base/clock.h"
#include "session/dump_threshold.h"

#include "tests/unit/unit.h"

static void test_dumps_come_closer_towards_the_limit(void **state)
{
    (void)state;
    const uint64_t expected[] = {901, 951, 976, 989, 1000};
    size_t count = 0;
    struct dump_threshold threshold = dump_threshold_create(900, 1000, 0);
    for (uint64_t used = 0; used <= 1000; used++) {
        if (dump_threshold_check(&threshold, used, used * SECOND)) {
            assert_true(count < COUNT_OF(expected));
            assert_int_equal(used, expected[count++]);
        }
    }
    assert_int_equal(count, COUNT_OF(expected));
}

static void test_start_above_the_threshold_dumps_only_on_growth(void **state)
{
    (void)state;
    struct dump_threshold threshold = dump_threshold_create(900, 1000, 920);
    assert_false(dump_threshold_check(&threshold, 960, SECOND));
    assert_true(dump_threshold_check(&threshold, 961, SECOND));
}

static void test_spike_does_not_use_up_the_dumps(void **state)
{
    (void)state;
    struct dump_threshold threshold = dump_threshold_create(900, 1000, 0);
    assert_true(dump_threshold_check(&threshold, 999, SECOND));
    assert_false(dump_threshold_check(&threshold, 100, 3 * SECOND));
    assert_true(dump_threshold_check(&threshold, 901, 4 * SECOND));
}

static void test_memory_that_swings_for_an_hour_gives_few_dumps(void **state)
{
    (void)state;
    unsigned dumps = 0;
    struct dump_threshold threshold = dump_threshold_create(900, 1000, 0);
    for (uint64_t tick = 0; tick < 36000; tick++)
        dumps += dump_threshold_check(&threshold, tick % 2 ? 920 : 500, tick * SECOND / 10);
    assert_in_range(dumps, 10, 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dumps_come_closer_towards_the_limit),
        cmocka_unit_test(test_start_above_the_threshold_dumps_only_on_growth),
        cmocka_unit_test(test_spike_does_not_use_up_the_dumps),
        cmocka_unit_test(test_memory_that_swings_for_an_hour_gives_few_dumps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
