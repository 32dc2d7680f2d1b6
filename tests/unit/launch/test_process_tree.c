#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/process_tree.h"
#include "tests/unit/unit.h"

/* Exits with 0 once every other copy of the pipe's writing end is closed. */
static void exit_at_end_of(const int ends[2])
{
    char byte;
    close(ends[1]);
    _exit((int)read(ends[0], &byte, 1));
}

static int wait_status_of(pid_t pid)
{
    int status;
    assert_true(waitpid(pid, &status, 0) > 0);
    return status;
}

/* To the tree, a later process with a member's pid differs only in its start. */
static void test_process_that_has_taken_a_members_pid_is_spared(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0)
        exit_at_end_of(ends);
    struct process_tree tree = process_tree_begin(child);
    assert_true(tree_member_exists(tree.members.items[0]));
    tree.members.items[0].start_ticks--;
    assert_int_equal(process_tree_kill(&tree), 0);
    close(ends[1]);
    assert_int_equal(wait_status_of(child), 0);
    close(ends[0]);
    process_tree_release(&tree);
}

/* Reading the stacks of a listed tree takes time, in which its processes run on. */
static void test_process_that_is_orphaned_after_the_listing_is_killed(void **state)
{
    (void)state;
    int go[2], ends[2];
    assert_int_equal(pipe(go) | pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        if (read(go[0], &byte, 1) == 1 && fork() == 0)
            exit_at_end_of(ends);
        _exit(0);
    }
    struct process_tree tree = process_tree_begin(child);
    process_tree_complete(&tree);
    assert_int_equal(write(go[1], "", 1), 1);
    assert_int_equal(wait_status_of(child), 0);
    assert_int_equal(process_tree_kill(&tree), 0);
    close(ends[1]);
    assert_int_equal(wait_status_of(-1), SIGKILL);
    process_tree_release(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_process_that_has_taken_a_members_pid_is_spared),
        cmocka_unit_test(test_process_that_is_orphaned_after_the_listing_is_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
