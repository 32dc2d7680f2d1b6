#include <string.h>

#include "probe/thread_label.h"

#include "tests/unit/unit.h"

static void assert_label(const char *text, bool is_of_program, const char *expected)
{
    struct thread_name name = {0};
    memcpy(name.text, text, min_u64(strlen(text), THREAD_NAME_MAX));
    struct thread_name label = thread_label(name, is_of_program);
    assert_string_equal(label.text, expected);
}

static void test_numbers_of_workers_are_folded(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"worker-17", "worker-*"},
        {"worker17", "worker*"},
        {"bg_3", "bg_*"},
        {"42", "*"},
        {"GC Thread#0", "GC Thread#*"},
        {"G1 Conc#1", "G1 Conc#*"},
        {"rocksdb:low0", "rocksdb:low*"},
        {"Thread-1 (run)", "Thread-* (run)"},
        {"conn-9f3a01bc", "conn-*"},
        {"job 0x7f", "job *"},
        {"to 10.0.0.1:80", "to *:*"},
        {"s3-upload-2", "s3-upload-*"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_label(cases[i][0], false, cases[i][1]);
}

static void test_name_whose_number_was_cut_off_folds_with_the_others(void **state)
{
    (void)state;
    assert_label("pool-1-thread-3", false, "pool-*-thread-*");
    assert_label("pool-1-thread-12", false, "pool-*-thread-*");
    assert_label("pool-10-thread-3", false, "pool-*-thread-*");
    assert_label("1-2-3-4-5-6-78-9", false, "*-*-*-*-*-*-*-*");
    assert_label("1-2-3-4-5-6-a--9", false, "*-*-*-*-*-*-a--*");
}

static void test_numbers_within_words_stay(void **state)
{
    (void)state;
    static const char *const names[] = {
        "python3", "python3.11", "s3",  "log4j",           "jemalloc_bg_thd", "tokio-runtime-w",
        "http2",   "x264",       "e2e", "C2 CompilerThre", "V8 DefaultWorke", "facade",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_label(names[i], false, names[i]);
}

static void test_name_of_a_program_keeps_its_version(void **state)
{
    (void)state;
    assert_label("apache2", true, "apache2");
    assert_label("gimp-2.10", true, "gimp-2.10");
    assert_label("php-fpm8.2", true, "php-fpm8.2");
    assert_label("worker-3", true, "worker-*");
}

static void test_label_is_printable(void **state)
{
    (void)state;
    assert_label("a\n\x1b\xff-1", false, "a?\?\?-*");
    assert_label("éééééééé", false, "ééééééé?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_of_workers_are_folded),
        cmocka_unit_test(test_name_whose_number_was_cut_off_folds_with_the_others),
        cmocka_unit_test(test_numbers_within_words_stay),
        cmocka_unit_test(test_name_of_a_program_keeps_its_version),
        cmocka_unit_test(test_label_is_printable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
