#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "output/files/file.h"

#include "tests/unit/scratch.h"

static int put(const char *path, const char *text)
{
    struct failure why;
    return file_write(path, &(struct buffer){(uint8_t *)text, strlen(text), 0}, &why);
}

static int check(const char *path)
{
    struct failure why;
    return file_check(path, &why);
}

/* Closes the descriptor. */
static void assert_reads(int fd, const char *expected)
{
    char text[64] = "";
    assert_true(read(fd, text, sizeof text - 1) >= 0);
    assert_string_equal(text, expected);
    close(fd);
}

static void assert_holds(const char *path, const char *expected)
{
    assert_reads(open(path, O_RDONLY), expected);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode;
}

static size_t count_files(void)
{
    glob_t found;
    assert_int_equal(glob("*", GLOB_PERIOD, NULL, &found), 0);
    size_t count = found.gl_pathc - 2; /* "." and ".." */
    globfree(&found);
    return count;
}

static void test_check_leaves_nothing_behind_and_changes_nothing(void **state)
{
    (void)state;
    assert_int_equal(put("old", "old"), 0);
    assert_int_equal(check("old"), 0);
    assert_int_equal(check("new"), 0);
    assert_int_equal(count_files(), 1);
    assert_holds("old", "old");
}

static void test_check_refuses_what_cannot_be_written(void **state)
{
    (void)state;
    assert_int_equal(symlink("loop", "loop") | symlink("missing/file", "dangling"), 0);
    assert_int_equal(check("."), -EISDIR);
    assert_int_equal(check("missing/file"), -ENOENT);
    assert_int_equal(check("missing/"), -ENOENT);
    assert_int_equal(check("dangling"), -ENOENT);
    assert_int_equal(check("loop"), -ELOOP);
    assert_int_equal(check("/dev/null/file"), -ENOTDIR);
}

static void test_reader_of_the_old_file_never_sees_the_new_one(void **state)
{
    (void)state;
    assert_int_equal(put("file", "old"), 0);
    int reader = open("file", O_RDONLY);
    assert_int_equal(put("file", "new"), 0);
    assert_reads(reader, "old");
    assert_holds("file", "new");
    assert_int_equal(count_files(), 1);
}

static void test_new_file_obeys_the_umask_and_old_file_keeps_its_mode(void **state)
{
    (void)state;
    mode_t mask = umask(027);
    assert_int_equal(put("file", "old"), 0);
    assert_int_equal(mode_of("file"), S_IFREG | 0640);
    assert_int_equal(chmod("file", 0604) | put("file", "new"), 0);
    assert_int_equal(mode_of("file"), S_IFREG | 0604);
    umask(mask);
}

static void test_link_stays_and_its_target_is_replaced(void **state)
{
    (void)state;
    assert_int_equal(mkdir("links", 0700) | symlink("../file", "links/link"), 0);
    assert_int_equal(put("links/link", "old"), 0);
    int reader = open("file", O_RDONLY);
    assert_int_equal(put("links/link", "new"), 0);
    assert_true(S_ISLNK(mode_of("links/link")));
    assert_reads(reader, "old");
    assert_holds("file", "new");
}

static void test_failed_write_keeps_the_old_file(void **state)
{
    (void)state;
    struct rlimit limit;
    assert_int_equal(put("file", "old") | getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, limit.rlim_max});
    int result = put("file", "too long");
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(result, -EFBIG);
    assert_holds("file", "old");
    assert_int_equal(count_files(), 1);
}

static void test_fifo_is_checked_unnoticed_and_written_in_place(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(check("fifo"), 0);
    struct pollfd reader = {open("fifo", O_RDONLY | O_NONBLOCK), POLLIN, 0};
    assert_int_equal(check("fifo"), 0);
    assert_false(file_is_terminal("fifo"));
    assert_int_equal(poll(&reader, 1, 0), 0);
    assert_int_equal(put("fifo", "data"), 0);
    assert_reads(reader.fd, "data");
    assert_true(S_ISFIFO(mode_of("fifo")));
}

static void test_fifo_with_no_reader_is_given_up(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(put("fifo", "data"), -ETIMEDOUT);
}

static void test_file_named_by_descriptor_is_written_in_place(void **state)
{
    (void)state;
    int fd = open("file", O_RDWR | O_CREAT, 0600);
    char *path = xformat("/proc/self/fd/%d", fd);
    assert_int_equal(check(path) | put(path, "data"), 0);
    assert_false(file_is_regular(path));
    assert_reads(fd, "data");
    free(path);
}

static void test_rescue_passes_over_a_bad_directory_and_makes_a_private_file(void **state)
{
    (void)state;
    setenv("TMPDIR", "missing", 1);
    char *path = file_rescue("cmemprof-test", "gz", &(struct buffer){(uint8_t *)"data", 4, 0});
    assert_non_null(path);
    assert_holds(path, "data");
    assert_int_equal(mode_of(path), S_IFREG | 0600);
    unlink(path);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_check_leaves_nothing_behind_and_changes_nothing,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_check_refuses_what_cannot_be_written, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_reader_of_the_old_file_never_sees_the_new_one,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_new_file_obeys_the_umask_and_old_file_keeps_its_mode,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_link_stays_and_its_target_is_replaced, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_failed_write_keeps_the_old_file, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_fifo_is_checked_unnoticed_and_written_in_place,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_fifo_with_no_reader_is_given_up, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_file_named_by_descriptor_is_written_in_place,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(
            test_rescue_passes_over_a_bad_directory_and_makes_a_private_file, scratch_enter,
            scratch_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
