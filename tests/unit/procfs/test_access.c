#include "fake_proc.h"
#include "procfs/access.h"

#define SELF 50
#define TARGET 100
#define STRANGER (getuid() + 1000)

#define US(...) fake_self(*state, (struct fake_task){.pid = SELF, __VA_ARGS__})
#define THEM(...) fake_task(*state, (struct fake_task){.pid = TARGET, __VA_ARGS__})

/* Both are the same user, without capabilities. */
static int set_up(void **state)
{
    if (fake_proc_create(state) < 0)
        return -1;
    US(.uid = getuid());
    THEM(.uid = getuid());
    return 0;
}

static void assert_says(const struct failure *why, const char *cause, const char *advice)
{
    if (!strstr(why->cause, cause) || !strstr(why->remedy, advice))
        fail_msg("wanted \"%s\" and \"%s\" in: %s. %s", cause, advice, why->cause, why->remedy);
}

static void assert_accepted(void **state, pid_t id)
{
    pid_t pid;
    struct failure why;
    if (access_check(*state, id, &pid, &why) < 0)
        fail_msg("%s", why.cause);
    assert_int_equal(pid, TARGET);
}

static void assert_refused(void **state, pid_t id, int error, const char *cause, const char *advice)
{
    pid_t pid;
    struct failure why;
    assert_int_equal(access_check(*state, id, &pid, &why), -error);
    assert_says(&why, cause, advice);
}

static void assert_explained(void **state, int error, const char *cause, const char *advice)
{
    struct failure why;
    assert_true(access_explain(*state, TARGET, error, &why) < 0);
    assert_says(&why, cause, advice);
}

static void test_thread_id_means_its_process(void **state)
{
    THEM(.tid = 101, .uid = getuid());
    assert_accepted(state, TARGET);
    assert_accepted(state, 101);
}

static void test_missing_process_is_refused(void **state)
{
    assert_refused(state, 999, ESRCH, "no such process", "Check the pid");
}

static void test_missing_procfs_is_not_taken_for_a_missing_process(void **state)
{
    void *empty = xformat("%s/nothing", (char *)*state);
    assert_refused(&empty, TARGET, ENOENT, "not mounted", "mount -t proc");
    free(empty);
}

static void test_zombie_is_refused_naming_its_parent(void **state)
{
    fake_task(*state, (struct fake_task){.pid = 1, .name = "init"});
    THEM(.state = 'Z');
    assert_refused(state, TARGET, ENOTSUP, "zombie: it has exited, and its parent 1 (init)",
                   "again");
}

static void test_exited_main_thread_with_a_live_thread_is_no_zombie(void **state)
{
    THEM(.state = 'Z', .uid = STRANGER);
    THEM(.tid = 101, .uid = getuid());
    assert_accepted(state, TARGET);
}

static void test_kernel_thread_is_refused_whatever_its_name(void **state)
{
    THEM(.name = "a) 1 2 (b", .flags = 0x208040);
    assert_refused(state, TARGET, ENOTSUP, "kernel thread", "ordinary program");
}

static void test_only_32_bit_programs_are_refused(void **state)
{
    fake_file(*state, "100/task/100/exe", "\177ELF\002 and the rest");
    assert_accepted(state, TARGET);
    fake_file(*state, "100/task/100/exe", "\177ELF\001 and the rest");
    assert_refused(state, TARGET, ENOTSUP, "32-bit", "64-bit build");
}

static void test_own_pid_is_refused(void **state)
{
    assert_refused(state, SELF, EINVAL, "our own pid", "Give the pid");
}

static void test_tracer_of_any_thread_is_named(void **state)
{
    fake_task(*state, (struct fake_task){.pid = 977, .name = "gdb"});
    fake_task(*state, (struct fake_task){.pid = 977, .tid = 978, .name = "worker"});
    THEM(.tid = 101, .uid = getuid(), .tracer = 978);
    assert_refused(state, TARGET, EBUSY, "already traced by 977 (gdb)", "Detach 977 (gdb)");
    assert_explained(state, EPERM, "already traced by 977 (gdb)", "Detach");
}

static void test_threads_that_we_seized_are_not_blamed(void **state)
{
    THEM(.uid = getuid(), .tracer = SELF);
    assert_explained(state, ENOMEM, "ptrace failed: Cannot allocate memory", "");
}

static void test_procfs_of_another_pid_namespace_is_refused(void **state)
{
    fake_file(*state, "self/status", "State:\tR\nTgid:\t50\nNStgid:\t50\t1\n");
    assert_refused(state, TARGET, ENOTSUP, "another pid namespace", "--mount-proc");

    void *inner = xformat("%s/inner", (char *)*state);
    fake_task(inner, (struct fake_task){.pid = 1});
    assert_refused(&inner, 1, ENOTSUP, "another pid namespace", "nsenter");
    free(inner);
}

static void test_tracer_that_follows_our_children_is_pointed_out(void **state)
{
    fake_task(*state, (struct fake_task){.pid = 977, .name = "strace"});
    US(.uid = getuid(), .tracer = 977);
    THEM(.uid = getuid(), .tracer = 977);
    assert_explained(state, EPERM, "already traced by 977 (strace)", "traces the profiler too");
}

static void test_selinux_is_blamed_only_if_it_enforces_deny_ptrace(void **state)
{
    fake_file(*state, "self/root/sys/fs/selinux/booleans/deny_ptrace", "1 1");
    fake_file(*state, "self/root/sys/fs/selinux/enforce", "0");
    assert_explained(state, EACCES, "denies access", "may forbid");
    fake_file(*state, "self/root/sys/fs/selinux/enforce", "1");
    assert_explained(state, EACCES, "SELinux forbids tracing", "setsebool deny_ptrace");
    fake_file(*state, "self/root/sys/fs/selinux/booleans/deny_ptrace", "0 1");
    assert_explained(state, EACCES, "denies access", "may forbid");
}

static void test_live_process_is_not_said_to_be_gone(void **state)
{
    assert_explained(state, ESRCH, "as they do in an exec", "Try again");
    THEM(.uid = getuid(), .without_memory = true);
    assert_explained(state, EPERM, "as they do in an exec", "Try again");
}

static void test_process_that_ended_meanwhile_is_explained(void **state)
{
    struct failure why;
    assert_int_equal(access_explain(*state, TARGET + 1, ESRCH, &why), -ESRCH);
    assert_says(&why, "no such process", "Check the pid");
    THEM(.state = 'Z');
    assert_explained(state, EPERM, "zombie", "again");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, fake_proc_destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_thread_id_means_its_process),
        TEST(test_missing_process_is_refused),
        TEST(test_missing_procfs_is_not_taken_for_a_missing_process),
        TEST(test_zombie_is_refused_naming_its_parent),
        TEST(test_exited_main_thread_with_a_live_thread_is_no_zombie),
        TEST(test_kernel_thread_is_refused_whatever_its_name),
        TEST(test_only_32_bit_programs_are_refused),
        TEST(test_own_pid_is_refused),
        TEST(test_tracer_of_any_thread_is_named),
        TEST(test_threads_that_we_seized_are_not_blamed),
        TEST(test_procfs_of_another_pid_namespace_is_refused),
        TEST(test_tracer_that_follows_our_children_is_pointed_out),
        TEST(test_selinux_is_blamed_only_if_it_enforces_deny_ptrace),
        TEST(test_live_process_is_not_said_to_be_gone),
        TEST(test_process_that_ended_meanwhile_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
