#include "session/threads/waiting.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>

bool waiting_was_interrupted(const struct registers *registers)
{
    uint64_t result = registers_result(registers);
    return registers_syscall(registers) >= 0 &&
           (result == (uint64_t)-EINTR || result_is_restart(result) ||
            registers_entering_syscall(registers));
}

/* A death also ends a read() or a poll(). Those are left out: a thread that spins at the end of its
 * input has the same registers. */
static bool was_woken(const struct registers *registers)
{
    long result = (long)registers_result(registers);
    uint32_t command = (uint32_t)registers_syscall_argument(registers, 2) & FUTEX_CMD_MASK;
    switch (registers_syscall(registers)) {
    case SYS_futex:
        return result == 0 && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
    case SYS_restart_syscall: /* only timed waits go on in this way */
        return result == 0;
    case SYS_wait4:
        return result > 0;
    case SYS_waitid:
        return result == 0 && !(registers_syscall_argument(registers, 4) & WNOHANG);
    default:
        return false;
    }
}

bool waiting_lasted_until_kill(const struct registers *registers)
{
    return waiting_was_interrupted(registers) || was_woken(registers);
}
