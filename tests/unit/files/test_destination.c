#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "output/files/destination.h"

#include "tests/unit/scratch.h"

static int parse(const char *text, struct failure *why)
{
    struct destination *destination = NULL;
    int result = destination_parse(text, &destination, why);
    destination_destroy(destination);
    return result;
}

static int write_to(const char *text, const char *name, char **saved, struct failure *why)
{
    struct destination *destination;
    assert_int_equal(destination_parse(text, &destination, why), 0);
    struct profile *profile = profile_create();
    struct pattern_values values = {42, name, .time = 86461 * SECOND};
    int result = destination_write(destination, profile, &values, true, saved, why);
    profile_destroy(profile);
    destination_destroy(destination);
    return result;
}

static void assert_saved_as(const char *text, const char *name, const char *expected)
{
    char *saved;
    struct failure why;
    assert_int_equal(write_to(text, name, &saved, &why), 0);
    assert_string_equal(saved, expected);
    assert_int_equal(access(expected, R_OK), 0);
    free(saved);
}

static void test_placeholders_are_filled_in(void **state)
{
    (void)state;
    assert_saved_as("%n.%p.%t.%%p", "redis-server", "redis-server.42.19700102T000101Z.%p");
}

static void test_target_cannot_steer_the_path_with_its_name(void **state)
{
    (void)state;
    assert_saved_as("%n", "../a\n\033 %p\xff", "_._a____p_");
    assert_saved_as("%n", "..", "_.");
    assert_saved_as("%n", "-", "_");
    assert_saved_as("%n", "", "_");
}

static void test_prefix_wins_over_the_extension(void **state)
{
    (void)state;
    assert_saved_as("pprof:heap.svg", "name", "heap.svg");
    assert_saved_as("12:30", "name", "12:30");
}

static void test_prefix_or_extension_picks_another_format(void **state)
{
    (void)state;
    const char *texts[] = {"a.folded", "a.SVG", "a.html",  "a.txt", "a.json",
                           "a.md",     "a.xml", "junit:-", "txt:-", "svg:a.pb.gz"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct failure why;
        struct destination *destination;
        assert_int_equal(destination_parse(texts[i], &destination, &why), 0);
        assert_false(destination_is_pprof(destination));
        destination_destroy(destination);
    }
}

static void test_malformed_name_is_refused(void **state)
{
    (void)state;
    const char *texts[] = {"", "pprof:", "a%", "a%x", "%%%"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct failure why;
        assert_int_equal(parse(texts[i], &why), -EINVAL);
    }
}

static void test_binary_profile_never_goes_to_a_terminal(void **state)
{
    (void)state;
    struct destination *destination;
    struct failure why;
    assert_int_equal(destination_parse("-", &destination, &why), 0);
    int terminal = posix_openpt(O_RDWR | O_NOCTTY), original = dup(STDOUT_FILENO);
    assert_true(terminal >= 0);
    dup2(terminal, STDOUT_FILENO);
    int result = destination_check(destination, 42, "name", &why);
    dup2(original, STDOUT_FILENO);
    assert_int_equal(result, -EINVAL);
    assert_non_null(strstr(why.cause, "terminal"));
    close(terminal);
    close(original);
    destination_destroy(destination);
}

static void test_profile_that_cannot_be_written_is_saved_elsewhere(void **state)
{
    char *saved;
    struct failure why;
    assert_int_equal(write_to("/dev/full", "name", &saved, &why), -ENOSPC);
    assert_ptr_equal(strstr(saved, *state), saved);
    assert_non_null(strstr(why.remedy, saved));
    assert_int_equal(access(saved, R_OK), 0);
    free(saved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_placeholders_are_filled_in, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_target_cannot_steer_the_path_with_its_name,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_prefix_wins_over_the_extension, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_prefix_or_extension_picks_another_format,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_malformed_name_is_refused, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_binary_profile_never_goes_to_a_terminal, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_profile_that_cannot_be_written_is_saved_elsewhere,
                                        scratch_enter, scratch_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
