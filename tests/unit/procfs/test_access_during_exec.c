/* With an argument, this program is its own target: it execs itself over and over. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "procfs/access.h"
#include "tests/unit/unit.h"

#define CHECKS 1000
#define TARGET_SECONDS 300

static void *exec_self(void *unused)
{
    (void)unused;
    execl("/proc/thread-self/exe", "target", "again", NULL);
    _exit(1);
}

/* The main thread is then a zombie for a moment, and the other thread's id vanishes. */
static int exec_from_another_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, exec_self, NULL) || pthread_join(thread, NULL);
}

static void test_process_is_not_refused_in_the_midst_of_an_exec(void **state)
{
    (void)state;
    pid_t pid, child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(TARGET_SECONDS); /* outlives each exec, and ends the target if this test dies */
        exec_self(NULL);
    }
    struct failure why;
    int result = 0;
    for (int i = 0; i < CHECKS && result == 0; i++)
        result = access_check("/proc", child, &pid, &why);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    if (result < 0)
        fail_msg("%s", why.cause);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return exec_from_another_thread();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_process_is_not_refused_in_the_midst_of_an_exec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
