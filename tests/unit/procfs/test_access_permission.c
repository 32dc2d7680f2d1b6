#include <errno.h>
#include <linux/capability.h>
#include <string.h>

#include "procfs/access_permission.h"
#include "tests/unit/unit.h"

#define PTRACE (UINT64_C(1) << CAP_SYS_PTRACE)

static struct status user(uint64_t id, uint64_t capabilities)
{
    return (struct status){.uid = {id, id, id},
                           .gid = {id, id, id},
                           .permitted_capabilities = capabilities,
                           .effective_capabilities = capabilities};
}

/* Two processes of one user on a host. The kernel gives this answer to reading, and denies the
 * attach. */
static struct access_evidence denied(enum access_answer read)
{
    return (struct access_evidence){.us = user(1000, 0),
                                    .target = user(1000, 0),
                                    .read = read,
                                    .attach = ACCESS_DENIED,
                                    .could_have_ptrace_capability = true,
                                    .could_have_admin_capability = true};
}

static void assert_says(const struct failure *why, const char *cause, const char *advice)
{
    if (!strstr(why->cause, cause) || !strstr(why->remedy, advice))
        fail_msg("wanted \"%s\" and \"%s\" in: %s. %s", cause, advice, why->cause, why->remedy);
}

/* Both before an attempt and after one. */
static void assert_refused(const struct access_evidence *evidence, const char *cause,
                           const char *advice)
{
    struct failure why;
    assert_int_equal(access_permission_check(evidence, &why), -EPERM);
    assert_says(&why, cause, advice);
    assert_int_equal(access_permission_explain(evidence, &why), -EPERM);
    assert_says(&why, cause, advice);
}

static void test_nothing_is_refused_that_the_kernel_has_not_denied(void **state)
{
    (void)state;
    struct failure why;
    struct access_evidence evidence = denied(ACCESS_GRANTED);
    evidence.target = user(100000, UINT64_MAX);
    evidence.yama = YAMA_ADMIN_ONLY;
    evidence.attach = ACCESS_GRANTED;
    assert_int_equal(access_permission_check(&evidence, &why), 0);
    evidence.attach = ACCESS_UNKNOWN;
    assert_int_equal(access_permission_check(&evidence, &why), 0);
}

static void test_credentials_are_blamed_before_yama(void **state)
{
    (void)state;
    struct access_evidence evidence = denied(ACCESS_DENIED);
    evidence.yama = YAMA_DESCENDANTS;
    evidence.target.permitted_capabilities = 1 << CAP_NET_BIND_SERVICE;
    assert_refused(&evidence, "capabilities that we lack", "sudo");
    evidence.not_dumpable = true;
    assert_refused(&evidence, "not dumpable", "sudo");
    evidence.target.gid[ID_SAVED] = 42;
    assert_refused(&evidence, "another group (gid 42)", "sudo");
    evidence.target = user(33, 0);
    assert_refused(&evidence, "another user (uid 33)", "sudo");
}

static void test_sudo_is_not_the_remedy_in_a_container(void **state)
{
    (void)state;
    struct access_evidence evidence = denied(ACCESS_DENIED);
    evidence.target = user(33, 0);
    evidence.could_have_admin_capability = false;
    assert_refused(&evidence, "another user", "has CAP_SYS_PTRACE, but only for root");
    evidence.could_have_ptrace_capability = false;
    assert_refused(&evidence, "another user", "--cap-add SYS_PTRACE");
    assert_refused(&evidence, "another user", "runAsUser: 0");
    evidence.us = user(0, ~PTRACE);
    assert_refused(&evidence, "CAP_SYS_PTRACE is missing", "--cap-add SYS_PTRACE");
}

static void test_root_target_is_only_suspected_of_not_being_dumpable(void **state)
{
    (void)state;
    struct access_evidence evidence = denied(ACCESS_DENIED);
    evidence.us = evidence.target = user(0, ~PTRACE);
    evidence.yama = YAMA_DESCENDANTS;
    assert_refused(&evidence, "denies access, and CAP_SYS_PTRACE is missing",
                   "may not be dumpable");
}

static void test_yama_is_blamed_only_where_it_applies(void **state)
{
    (void)state;
    struct access_evidence evidence = denied(ACCESS_GRANTED);
    evidence.yama = YAMA_DESCENDANTS;
    assert_refused(&evidence, "ptrace_scope is 1", "-- COMMAND");
    evidence.is_our_descendant = true;
    assert_refused(&evidence, "although our credentials allow it", "may forbid");
    evidence.yama = YAMA_ADMIN_ONLY;
    assert_refused(&evidence, "ptrace_scope is 2", "sudo");
    evidence.in_namespace_that_we_control = true;
    assert_refused(&evidence, "although our credentials allow it", "may forbid");
    evidence.in_namespace_that_we_control = false;
    evidence.us = user(1000, PTRACE);
    assert_refused(&evidence, "although our credentials allow it", "may forbid");
    evidence.yama = YAMA_NOBODY;
    evidence.attach = ACCESS_UNKNOWN;
    assert_refused(&evidence, "ptrace_scope is 3", "reboot");
}

static void test_capability_does_not_reach_out_of_a_user_namespace(void **state)
{
    (void)state;
    struct access_evidence evidence = denied(ACCESS_DENIED);
    evidence.us = user(0, UINT64_MAX);
    evidence.outside_our_namespace = true;
    assert_refused(&evidence, "outside our user namespace", "on the host");
}

static void test_refusal_despite_permission_blames_no_rule(void **state)
{
    (void)state;
    struct failure why;
    struct access_evidence evidence = denied(ACCESS_GRANTED);
    evidence.attach = ACCESS_GRANTED;
    evidence.yama = YAMA_DESCENDANTS;
    assert_int_equal(access_permission_explain(&evidence, &why), -EPERM);
    assert_says(&why, "although we have permission", "may be traced from outside");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nothing_is_refused_that_the_kernel_has_not_denied),
        cmocka_unit_test(test_credentials_are_blamed_before_yama),
        cmocka_unit_test(test_sudo_is_not_the_remedy_in_a_container),
        cmocka_unit_test(test_root_target_is_only_suspected_of_not_being_dumpable),
        cmocka_unit_test(test_yama_is_blamed_only_where_it_applies),
        cmocka_unit_test(test_capability_does_not_reach_out_of_a_user_namespace),
        cmocka_unit_test(test_refusal_despite_permission_blames_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
