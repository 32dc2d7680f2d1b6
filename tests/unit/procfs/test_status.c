#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "procfs/status.h"
#include "tests/unit/unit.h"

static void test_field_matches_a_whole_key_at_the_start_of_a_line(void **state)
{
    (void)state;
    struct status status =
        status_parse("Name:\tPPid: 1\nTracerPid:\t2\nPPids:\t3\nPPid: \t4\nThreads:\n5\nTgid");
    assert_string_equal(status.name, "PPid: 1");
    assert_int_equal(status.tracer, 2);
    assert_int_equal(status.parent, 4);
    assert_int_equal(status.threads, 0);
    assert_int_equal(status.pid, 0);
    assert_false(status.has_memory);
}

static void test_each_field_is_read_in_its_own_format(void **state)
{
    (void)state;
    struct status status =
        status_parse("State:\tZ (zombie)\nNStgid:\t900\t40\t1\nUid:\t1\t2\t3\t4\n"
                     "SigIgn:\t8000000000001010\nVmSize:\t9 kB\n"
                     "RssAnon:\t     12 kB\nSeccomp_filters:\t3\n");
    assert_false(status_is_alive(&status));
    assert_int_equal(status.namespace_pid, 1);
    assert_memory_equal(status.uid, ((uint64_t[]){1, 2, 3}), sizeof status.uid);
    assert_int_equal(status.gid[ID_REAL], 0);
    assert_int_equal(status.ignored_signals, 0x8000000000001010);
    assert_true(status.has_memory);
    assert_int_equal(status.rss_anonymous, 12 * 1024);
    assert_int_equal(status.seccomp_filters, 3);
    assert_int_equal(status.seccomp_mode, 0);
}

static void test_own_status_agrees_with_libc(void **state)
{
    (void)state;
    struct status status = status_read(getpid());
    assert_int_equal(status.error, 0);
    assert_true(status_is_alive(&status));
    assert_int_equal(status.pid, getpid());
    assert_int_equal(status.parent, getppid());
    assert_int_equal(status.uid[ID_EFFECTIVE], geteuid());
    assert_true(status.rss_anonymous > 0);
}

static void test_missing_process_has_an_error_and_is_not_alive(void **state)
{
    (void)state;
    struct status status = status_read(INT_MAX);
    assert_int_equal(status.error, ENOENT);
    assert_false(status_is_alive(&status));
}

static void test_only_a_default_action_that_terminates_is_deadly(void **state)
{
    (void)state;
    struct status status = {.namespace_pid = 7,
                            .ignored_signals = SIGNAL_BIT(SIGPIPE),
                            .caught_signals = SIGNAL_BIT(SIGINT)};
    assert_true(status_dies_of(&status, SIGTERM) && status_dies_of(&status, SIGRTMAX));
    assert_false(status_dies_of(&status, SIGPIPE) || status_dies_of(&status, SIGINT));
    assert_false(status_dies_of(&status, SIGCHLD) || status_dies_of(&status, SIGTSTP));
    status.namespace_pid = 1;
    assert_false(status_dies_of(&status, SIGTERM) || status_dies_of(&status, SIGSEGV));
    assert_true(status_ignores(&status, SIGTERM) && !status_ignores(&status, SIGINT));
    assert_false(status_dies_of(&(struct status){.error = ENOENT}, SIGTERM));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_field_matches_a_whole_key_at_the_start_of_a_line),
        cmocka_unit_test(test_each_field_is_read_in_its_own_format),
        cmocka_unit_test(test_own_status_agrees_with_libc),
        cmocka_unit_test(test_missing_process_has_an_error_and_is_not_alive),
        cmocka_unit_test(test_only_a_default_action_that_terminates_is_deadly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
