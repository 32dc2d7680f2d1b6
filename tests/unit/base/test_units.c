#include <string.h>

#include "base/clock.h"
#include "base/units.h"

#include "tests/unit/unit.h"

typedef int parser(const char *text, uint64_t *value, struct failure *why);

static uint64_t parsed(parser *parse, const char *text)
{
    uint64_t value = 0;
    struct failure why;
    if (parse(text, &value, &why) < 0)
        fail_msg("%s", why.cause);
    return value;
}

static void assert_refused(parser *parse, const char *text, const char *reason)
{
    uint64_t value;
    struct failure why;
    if (parse(text, &value, &why) == 0)
        fail_msg("'%s' was accepted", text);
    if (!strstr(why.cause, reason))
        fail_msg("%s", why.cause);
    assert_non_null(strstr(why.remedy, "Write it like"));
}

static void test_size_units_are_powers_of_1024_in_any_spelling(void **state)
{
    (void)state;
    assert_int_equal(parsed(units_parse_size, "4096"), 4096);
    assert_int_equal(parsed(units_parse_size, "7B"), 7);
    assert_int_equal(parsed(units_parse_size, "512K"), 512 << 10);
    assert_int_equal(parsed(units_parse_size, "512KiB"), 512 << 10);
    assert_int_equal(parsed(units_parse_size, "1mb"), 1 << 20);
    assert_int_equal(parsed(units_parse_size, "1.5M"), 3 << 19);
    assert_int_equal(parsed(units_parse_size, "0.5000000000000000000000001g"), 1 << 29);
    assert_int_equal(parsed(units_parse_size, "2T"), UINT64_C(2) << 40);
    assert_int_equal(parsed(units_parse_size, "9223372036854775807"), INT64_MAX);
}

static void test_size_may_be_written_as_other_tools_show_it(void **state)
{
    (void)state;
    const char *texts[] = {"1.5 MiB",   "1.5Mi",     " 1536 kB\r\n",  "1.5\u00a0M",
                           "1,572,864", "1_572_864", "1572864 bytes", "1_536K"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(parsed(units_parse_size, texts[i]), 3 << 19);
}

static void test_malformed_size_is_refused_with_its_reason(void **state)
{
    (void)state;
    assert_refused(units_parse_size, "", "empty");
    assert_refused(units_parse_size, "-1", "negative");
    assert_refused(units_parse_size, "1.5", "whole number");
    const char *no_number[] = {"nan", "inf", "K", "+1", "."};
    for (size_t i = 0; i < COUNT_OF(no_number); i++)
        assert_refused(units_parse_size, no_number[i], "start with a number");
    const char *bad_unit[] = {"1e3", "0x10", "1Kx", "1 K B", "1 000", "1_0", "1.", "1K1", "1iB"};
    for (size_t i = 0; i < COUNT_OF(bad_unit); i++)
        assert_refused(units_parse_size, bad_unit[i], "unit");
    const char *unclear[] = {"1,5M", "1,500M", "1,5", "1,0000"};
    for (size_t i = 0; i < COUNT_OF(unclear); i++)
        assert_refused(units_parse_size, unclear[i], "comma");
    assert_refused(units_parse_size, "9223372036854775808", "too large");
    assert_refused(units_parse_size, "16777216T", "too large");
    assert_refused(units_parse_size, "340282366920938463463374607431768211457", "too large");
}

static void test_duration_adds_its_parts(void **state)
{
    (void)state;
    assert_int_equal(parsed(units_parse_duration, "30"), 30 * SECOND);
    assert_int_equal(parsed(units_parse_duration, ".25"), 250 * MILLISECOND);
    assert_int_equal(parsed(units_parse_duration, "1m30s"), 90 * SECOND);
    assert_int_equal(parsed(units_parse_duration, "1.5h"), 5400 * SECOND);
    assert_int_equal(parsed(units_parse_duration, "500ms"), 500 * MILLISECOND);
    assert_int_equal(parsed(units_parse_duration, "1s2ms3us4ns"), 1002003004);
}

static void test_duration_units_may_be_words_in_any_case(void **state)
{
    (void)state;
    const char *texts[] = {"90S",      "90 s",           "90sec",  " 90\r",
                           "1M30S",    "1.5min",         "1m 30s", "1 Minute 30 seconds",
                           "90_000ms", "90000000\u00b5s"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(parsed(units_parse_duration, texts[i]), 90 * SECOND);
    assert_int_equal(parsed(units_parse_duration, "1d"), 86400 * SECOND);
    assert_int_equal(parsed(units_parse_duration, "1w 2days 3hrs"), (9 * 24 + 3) * 3600 * SECOND);
}

static void test_malformed_duration_is_refused_with_its_reason(void **state)
{
    (void)state;
    assert_refused(units_parse_duration, "", "empty");
    assert_refused(units_parse_duration, "-5s", "negative");
    assert_refused(units_parse_duration, "nan", "start with a number");
    assert_refused(units_parse_duration, "1m30", "needs one of the units");
    assert_refused(units_parse_duration, "1 30", "needs one of the units");
    assert_refused(units_parse_duration, "1month", "needs one of the units");
    assert_refused(units_parse_duration, "1:30", "colon");
    assert_refused(units_parse_duration, "1,500s", "comma");
    assert_refused(units_parse_duration, "5s.", "more after");
    assert_refused(units_parse_duration, "30s1m", "larger to smaller");
    assert_refused(units_parse_duration, "1s1s", "larger to smaller");
    assert_refused(units_parse_duration, "99999999999999999999999h", "too long");
    assert_refused(units_parse_duration, "18446744074", "too long");
}

static void test_size_is_shown_in_the_largest_unit_that_fits(void **state)
{
    (void)state;
    assert_string_equal(units_size(0).text, "0 B");
    assert_string_equal(units_size(1023).text, "1023 B");
    assert_string_equal(units_size(512 << 10).text, "512 KiB");
    assert_string_equal(units_size((1 << 20) - 1).text, "1 MiB");
    assert_string_equal(units_size(3 << 19).text, "1.5 MiB");
    assert_string_equal(units_size(0x1p64).text, "16 EiB");
}

static void test_duration_is_shown_as_it_is_written(void **state)
{
    (void)state;
    const char *texts[] = {"0s", "7ns", "20us", "500ms", "2.5s", "30s", "1m30s", "1h", "100h1s"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(units_duration(parsed(units_parse_duration, texts[i])).text, texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_size_units_are_powers_of_1024_in_any_spelling),
        cmocka_unit_test(test_size_may_be_written_as_other_tools_show_it),
        cmocka_unit_test(test_malformed_size_is_refused_with_its_reason),
        cmocka_unit_test(test_duration_adds_its_parts),
        cmocka_unit_test(test_duration_units_may_be_words_in_any_case),
        cmocka_unit_test(test_malformed_duration_is_refused_with_its_reason),
        cmocka_unit_test(test_size_is_shown_in_the_largest_unit_that_fits),
        cmocka_unit_test(test_duration_is_shown_as_it_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
