#include "base/number.h"
#include "tests/unit/unit.h"

static void test_numbers_are_taken_in_turn_up_to_the_end_of_the_line(void **state)
{
    (void)state;
    const char *text = " 12\t0xff\n3", *at = text;
    uint64_t value = 0;
    assert_true(number_take(&at, 10, &value) && value == 12);
    assert_true(number_take(&at, 16, &value) && value == 255);
    assert_false(number_take(&at, 10, &value));
    assert_string_equal(at, "\n3");
    assert_int_equal(value, 255);
}

static void test_text_with_no_number_gives_zero(void **state)
{
    (void)state;
    assert_int_equal(number_at("7 kB", 10), 7);
    assert_int_equal(number_at("max", 10), 0);
    assert_int_equal(number_at("face", 10), 0);
    assert_int_equal(number_at("-1", 10), 0);
    assert_int_equal(number_at(NULL, 10), 0);
}

static void test_users_number_is_only_digits_and_within_its_limit(void **state)
{
    (void)state;
    assert_int_equal(number_parse("0", 255), 0);
    assert_int_equal(number_parse("0255", 255), 255);
    const char *refused[] = {
        "", "256", " 1", "1 ", "+1", "-1", "0x1", "1e2", "18446744073709551617"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(number_parse(refused[i], 255), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_are_taken_in_turn_up_to_the_end_of_the_line),
        cmocka_unit_test(test_text_with_no_number_gives_zero),
        cmocka_unit_test(test_users_number_is_only_digits_and_within_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
