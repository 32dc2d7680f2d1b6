#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/syscall_site.h"
#include "session/threads/waiting.h"
#include "tests/unit/unit.h"

static void test_wait_that_another_death_ended_counts_only_for_a_killed_thread(void **state)
{
    (void)state;
    static const struct {
        long syscall;
        uint64_t arguments[6];
        long result;
        bool was_interrupted, lasted_until_kill;
    } CASES[] = {
        {SYS_futex, {0, FUTEX_WAIT}, -EINTR, true, true},
        {SYS_futex, {0, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME}, 0, false, true},
        {SYS_futex, {0, FUTEX_WAIT_PRIVATE}, -EAGAIN, false, false},
        {SYS_futex, {0, FUTEX_WAKE_PRIVATE}, 0, false, false},
        {SYS_restart_syscall, {0}, 0, false, true},
        {SYS_wait4, {0}, 1234, false, true},
        {SYS_wait4, {0, 0, WNOHANG}, 0, false, false},
        {SYS_waitid, {0, 0, 0, WEXITED}, 0, false, true},
        {SYS_waitid, {0, 0, 0, WEXITED | WNOHANG}, 0, false, false},
        {SYS_read, {0}, 0, false, false},
        {-1, {0}, 0, false, false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct registers registers =
            syscall_site_registers(CASES[i].syscall, CASES[i].arguments, 0, 0);
        registers_set_result(&registers, (uint64_t)CASES[i].result);
        assert_int_equal(waiting_was_interrupted(&registers), CASES[i].was_interrupted);
        assert_int_equal(waiting_lasted_until_kill(&registers), CASES[i].lasted_until_kill);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wait_that_another_death_ended_counts_only_for_a_killed_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
