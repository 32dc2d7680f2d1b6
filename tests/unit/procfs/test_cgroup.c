/* Both versions, on files that stand in for the kernel's. */
#include <stdio.h>

#include "base/alloc.h"
#include "procfs/cgroup.h"

#include "tests/unit/scratch.h"

static void put(const char *path, const char *text)
{
    char *command = xformat("mkdir -p \"$(dirname %s)\" && printf '%s' > %s", path, text, path);
    assert_int_equal(system(command), 0);
    free(command);
}

static void assert_claims_one_kill(struct cgroup *cgroup, const char *path, const char *counters)
{
    assert_false(cgroup_claim_oom_kill(cgroup));
    put(path, counters);
    cgroup_count_oom_kills(cgroup);
    assert_true(cgroup_claim_oom_kill(cgroup));
    assert_false(cgroup_claim_oom_kill(cgroup));
}

static void test_version_2_is_limited_by_an_ancestor(void **state)
{
    (void)state;
    put("proc/self/mountinfo",
        "1 0 0:1 / / rw - ext4 /dev/a rw\n2 1 0:2 / sys rw shared:3 - cgroup2 cgroup2 rw\n");
    put("sys/pod/app/cgroup.threads", "3\n7\n");
    put("sys/pod/app/memory.stat", "anon 1\n");
    put("sys/pod/memory.max", "1000\n");
    put("sys/pod/memory.current", "900\n");
    put("sys/pod/memory.stat",
        "anon 500\nfile 400\ninactive_file 200\nactive_file 100\nslab_reclaimable 50\n");
    put("sys/pod/app/memory.max", "max\n");
    put("sys/pod/app/memory.events", "oom 9\noom_kill 2\noom_group_kill 0\n");
    struct cgroup *cgroup = cgroup_open("proc", 7, "0::/pod/app\n");
    assert_int_equal(cgroup_limit(cgroup), 1000);
    assert_int_equal(cgroup_usage(cgroup), 550);
    assert_int_equal(cgroup_room(cgroup), 450);
    assert_claims_one_kill(cgroup, "sys/pod/app/memory.events", "oom 9\noom_kill 3\n");
    cgroup_destroy(cgroup);
}

static void test_version_1_is_found_under_a_containers_mount(void **state)
{
    (void)state;
    put("proc/self/mountinfo",
        "2 1 0:2 /docker/a cpu rw - cgroup cgroup rw,cpu\n3 1 0:3 /docker/a mem rw - cgroup cgroup "
        "rw,memory\n4 1 0:4 / two rw - cgroup2 cgroup2 rw\n");
    put("mem/tasks", "7\n");
    put("mem/memory.kmem.usage_in_bytes", "100\n");
    put("mem/memory.usage_in_bytes", "1500\n");
    put("mem/memory.stat", "hierarchical_memory_limit 2000\nactive_file 1\ntotal_inactive_file "
                           "300\ntotal_active_file 200\n");
    put("mem/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n");
    struct cgroup *cgroup = cgroup_open("proc", 7, "5:cpu:/docker/a\n4:memory:/docker/a\n0::/\n");
    assert_int_equal(cgroup_limit(cgroup), 2000);
    assert_int_equal(cgroup_usage(cgroup), 900);
    assert_claims_one_kill(cgroup, "mem/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n");
    cgroup_destroy(cgroup);
    cgroup = cgroup_open("proc", 7, "4:memory:/docker/ab\n");
    assert_false(cgroup_is_visible(cgroup));
    assert_false(cgroup_claim_oom_kill(cgroup));
    cgroup_destroy(cgroup);
}

static void test_room_is_that_of_the_fullest_level(void **state)
{
    (void)state;
    put("proc/self/mountinfo", "2 1 0:2 / sys rw - cgroup2 cgroup2 rw\n");
    put("sys/pod/memory.max", "5000\n");
    put("sys/pod/memory.current", "4900\n");
    put("sys/pod/memory.stat", "anon 4900\n");
    put("sys/pod/app/memory.max", "1000\n");
    put("sys/pod/app/memory.current", "10\n");
    put("sys/pod/app/memory.stat", "anon 10\n");
    put("sys/pod/app/worker/cgroup.threads", "7\n"); /* it has no memory controller */
    struct cgroup *cgroup = cgroup_open("proc", 7, "0::/pod/app/worker\n");
    assert_int_equal(cgroup_limit(cgroup), 1000);
    assert_int_equal(cgroup_room(cgroup), 100);
    assert_claims_one_kill(cgroup, "sys/pod/app/memory.events", "oom_kill 1\n");
    cgroup_destroy(cgroup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_version_2_is_limited_by_an_ancestor, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(test_version_1_is_found_under_a_containers_mount,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(test_room_is_that_of_the_fullest_level, scratch_enter,
                                        scratch_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
