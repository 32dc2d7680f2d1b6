#include <linux/capability.h>

#include "fake_proc.h"
#include "procfs/access.h"

#define SELF 50
#define TARGET 100
#define PTRACE (UINT64_C(1) << CAP_SYS_PTRACE)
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

static void set_yama(void **state, const char *scope)
{
    fake_file(*state, "sys/kernel/yama/ptrace_scope", scope);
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

static void test_another_user_needs_the_capability(void **state)
{
    US(.uid = 1000);
    THEM(.uid = 33);
    assert_refused(state, TARGET, EPERM, "another user (uid 33)", "sudo");
    US(.uid = 1000, .capabilities = PTRACE);
    assert_accepted(state, TARGET);
}

static void test_another_group_is_refused(void **state)
{
    US(.uid = 1000);
    THEM(.uid = 1000, .gid = 42);
    assert_refused(state, TARGET, EPERM, "another group (gid 42)", "sudo");
}

static void test_root_without_the_capability_is_not_told_to_use_sudo(void **state)
{
    US(.uid = 0, .capabilities = ~PTRACE);
    THEM(.uid = 33);
    assert_refused(state, TARGET, EPERM, "CAP_SYS_PTRACE is missing", "--cap-add SYS_PTRACE");
    THEM(.uid = 0, .without_memory = true);
    assert_accepted(state, TARGET);
    assert_explained(state, EPERM, "CAP_SYS_PTRACE is missing", "--cap-add SYS_PTRACE");
}

static void test_more_capable_process_is_refused(void **state)
{
    THEM(.uid = getuid(), .capabilities = 1 << CAP_NET_BIND_SERVICE);
    assert_refused(state, TARGET, EPERM, "capabilities that we lack", "CAP_SYS_PTRACE");
}

static void test_process_that_is_not_dumpable_needs_the_capability(void **state)
{
    US(.uid = STRANGER);
    THEM(.uid = STRANGER);
    assert_refused(state, TARGET, EPERM, "not dumpable", "sudo");
    US(.uid = STRANGER, .capabilities = PTRACE);
    assert_accepted(state, TARGET);
}

static void test_process_in_a_rootless_container_is_left_to_the_kernel(void **state)
{
    THEM(.uid = STRANGER);
    fake_file(*state, "self/ns/user", "");
    fake_file(*state, "100/task/100/ns/user", "");
    assert_accepted(state, TARGET);
}

static void test_yama_1_is_blamed_only_after_a_failure(void **state)
{
    set_yama(state, "1\n");
    assert_accepted(state, TARGET);
    assert_explained(state, EPERM, "ptrace_scope is 1", "CAP_SYS_PTRACE");
    US(.uid = 1000);
    THEM(.uid = 1000, .without_memory = true);
    assert_explained(state, EPERM, "ptrace_scope is 1", "sysctl kernel.yama.ptrace_scope=0");
    THEM(.uid = 33);
    assert_explained(state, EPERM, "another user", "sudo");
}

static void test_yama_2_needs_the_capability(void **state)
{
    set_yama(state, "2\n");
    assert_refused(state, TARGET, EPERM, "ptrace_scope is 2", "CAP_SYS_PTRACE");
    US(.uid = getuid(), .capabilities = PTRACE);
    assert_accepted(state, TARGET);
}

static void test_yama_3_refuses_even_root(void **state)
{
    set_yama(state, "3\n");
    US(.uid = 0, .capabilities = UINT64_MAX);
    assert_refused(state, TARGET, EPERM, "ptrace_scope is 3", "reboot");
}

static void test_failure_despite_the_capability_points_to_sandboxes(void **state)
{
    set_yama(state, "1\n");
    US(.capabilities = PTRACE, .seccomp = 2);
    assert_explained(state, EPERM, "does not permit", "seccomp filter may block ptrace. SELinux");
}

static void test_process_that_ended_meanwhile_is_explained(void **state)
{
    assert_explained(state, ESRCH, "no such process", "Check the pid");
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
        TEST(test_another_user_needs_the_capability),
        TEST(test_another_group_is_refused),
        TEST(test_root_without_the_capability_is_not_told_to_use_sudo),
        TEST(test_more_capable_process_is_refused),
        TEST(test_process_that_is_not_dumpable_needs_the_capability),
        TEST(test_process_in_a_rootless_container_is_left_to_the_kernel),
        TEST(test_yama_1_is_blamed_only_after_a_failure),
        TEST(test_yama_2_needs_the_capability),
        TEST(test_yama_3_refuses_even_root),
        TEST(test_failure_despite_the_capability_points_to_sandboxes),
        TEST(test_process_that_ended_meanwhile_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
