#include <string.h>

#include "report/suppressions.h"

#include "tests/unit/scratch.h"

/* The suppressions of a file with that text, or NULL if it is refused. */
static struct suppressions *parse(const char *text, struct failure *why)
{
    FILE *file = fopen("lsan.supp", "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    struct suppressions *suppressions = NULL;
    if (suppressions_add_file(&suppressions, "lsan.supp", why) == 0)
        return suppressions;
    suppressions_destroy(suppressions);
    return NULL;
}

static void test_patterns_match_as_in_leak_sanitizer(void **state)
{
    (void)state;
    static const struct {
        const char *line, *name;
        bool matches;
    } CASES[] = {
        {"leak:foo", "a_foo_b", true},
        {"leak:^foo", "a_foo", false},
        {"leak:^foo", "foo_b", true},
        {"leak:foo$", "foo_b", false},
        {"leak:^a*z$", "a to z", true},
        {"leak:*foo*", "foo", true},
        {"leak:lib.so", "/libxso", false},
        {"leak:libstdc++.so", "/usr/lib/libstdc++.so.6", true},
        {"leak:A::operator[](int)", "A::operator[](int) const", true},
        {"leak:{a|b}^$\\?", "{a|b}^$\\?", true},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct failure why;
        struct suppressions *suppressions = parse(CASES[i].line, &why);
        assert_non_null(suppressions);
        if (suppressions_match(suppressions, 0, CASES[i].name) != CASES[i].matches)
            fail_msg("%s is wrong about %s", CASES[i].line, CASES[i].name);
        suppressions_destroy(suppressions);
    }
}

static void test_file_from_another_editor_is_read(void **state)
{
    (void)state;
    struct failure why;
    struct suppressions *suppressions =
        parse("\xef\xbb\xbfleak:one\r\n\r\n  # a comment\r\n\tleak: two \r\nleak:three", &why);
    assert_int_equal(suppressions_count(suppressions), 3);
    assert_string_equal(suppressions_pattern(suppressions, 0), "one");
    assert_string_equal(suppressions_pattern(suppressions, 1), "two");
    suppressions_destroy(suppressions);
}

static void test_bad_file_is_refused_with_its_line_and_a_remedy(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"leak:a\nrace:b\n", "lsan.supp, line 2: 'race:b'", "other sanitizers"},
        {"\nstd::string\n", "line 2: 'std::string'", "leak:PATTERN"},
        {"leak: \n", "line 1: there is no pattern", "leak:PATTERN"},
        {"", "has no suppressions", "leak:PATTERN"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct failure why;
        assert_null(parse(CASES[i][0], &why));
        assert_non_null(strstr(why.cause, CASES[i][1]));
        assert_non_null(strstr(why.remedy, CASES[i][2]));
    }
}

static void test_what_is_no_text_or_no_regex_is_refused(void **state)
{
    (void)state;
    struct suppressions *suppressions = NULL;
    struct failure why;
    assert_true(suppressions_add_file(&suppressions, "missing", &why) < 0);
    assert_true(suppressions_add_file(&suppressions, ".", &why) < 0);
    assert_true(suppressions_add_file(&suppressions, "/dev/zero", &why) < 0);
    assert_true(suppressions_add_regex(&suppressions, "a(", &why) < 0);
    assert_true(suppressions_add_regex(&suppressions, "", &why) < 0);
    assert_null(suppressions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_patterns_match_as_in_leak_sanitizer),
        cmocka_unit_test(test_file_from_another_editor_is_read),
        cmocka_unit_test(test_bad_file_is_refused_with_its_line_and_a_remedy),
        cmocka_unit_test(test_what_is_no_text_or_no_regex_is_refused),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
