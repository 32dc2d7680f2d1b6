#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/failure.h" /* before cmocka makes fail a macro */
#include "procfs/access.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "tests/unit/unit.h"

static void assert_text_and_free(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

static void test_failed_read_sets_errno(void **state)
{
    (void)state;
    assert_null(procfs_read(NULL, "/proc/self/%s", "missing"));
    assert_int_equal(errno, ENOENT);
    assert_null(procfs_read(NULL, "/proc/self"));
    assert_int_equal(errno, EISDIR);
    assert_null(procfs_read(NULL, "/proc/%0*d", PATH_MAX, 1));
    assert_int_equal(errno, ENAMETOOLONG);
}

static void test_auxv_agrees_with_libc(void **state)
{
    (void)state;
    assert_int_equal(procfs_auxv(getpid(), AT_ENTRY), getauxval(AT_ENTRY));
    assert_int_equal(procfs_auxv(getpid(), 12345), 0);
}

static void test_missing_process_gives_empty_answers(void **state)
{
    (void)state;
    id_list ids = {0};
    assert_int_equal(procfs_threads(INT_MAX, &ids), -ESRCH);
    procfs_children(INT_MAX, &ids);
    assert_int_equal(ids.count, 0);
    assert_int_equal(procfs_auxv(INT_MAX, AT_ENTRY), 0);
    assert_text_and_free(procfs_name(INT_MAX), "");
    assert_text_and_free(procfs_command(INT_MAX), "");
}

static void end_child(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void test_child_is_listed_with_its_name_and_arguments(void **state)
{
    (void)state;
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        execl("/bin/sh", "a shell", "-c", "kill -STOP $$", NULL);
        _exit(1);
    }
    waitpid(child, NULL, WUNTRACED);
    id_list children = {0};
    procfs_children(getpid(), &children);
    char *name = procfs_name(child), *command = procfs_command(child);
    end_child(child);

    assert_int_equal(children.count, 1);
    assert_int_equal(children.items[0], child);
    assert_text_and_free(name, "sh");
    assert_text_and_free(command, "a shell -c kill -STOP $$");
    VEC_FREE(&children);
}

static void *stop_after_main_thread(void *unused)
{
    for (bool exited = false; !exited; usleep(1000)) {
        exited = status_read(getpid()).state == 'Z';
    }
    raise(SIGSTOP);
    return unused;
}

static void test_process_is_still_known_after_its_main_thread_exits(void **state)
{
    (void)state;
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_create(&thread, NULL, stop_after_main_thread, NULL);
        pthread_exit(NULL);
    }
    waitpid(child, NULL, WUNTRACED);
    id_list tids = {0};
    assert_int_equal(procfs_threads(child, &tids), 0);
    assert_int_equal(tids.count, 2);
    char *own_command = procfs_command(getpid());
    assert_text_and_free(procfs_command(child), own_command);

    pid_t pid;
    struct failure why;
    assert_int_equal(access_check("/proc", tids.items[1], &pid, &why), 0);
    assert_int_equal(pid, child);
    end_child(child);
    free(own_command);
    VEC_FREE(&tids);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_failed_read_sets_errno),
        cmocka_unit_test(test_auxv_agrees_with_libc),
        cmocka_unit_test(test_missing_process_gives_empty_answers),
        cmocka_unit_test(test_child_is_listed_with_its_name_and_arguments),
        cmocka_unit_test(test_process_is_still_known_after_its_main_thread_exits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
