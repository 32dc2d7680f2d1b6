#include "ptrace/dispatch.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "arch/registers.h"
#include "ptrace/internal.h"

bool dispatch_is_on_in(pid_t tid)
{
    /* PTRACE_GET_SYSCALL_USER_DISPATCH_CONFIG and its result, which Debian 12's headers lack. */
    enum {
        GET_CONFIGURATION = 0x4211
    };
    struct {
        uint64_t mode, selector, offset, length;
    } configuration = {0};
    ptrace((int)GET_CONFIGURATION, tid, sizeof configuration, &configuration);
    return configuration.mode != 0;
}

bool dispatch_is_on(const struct tracee *tracee)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_HELD && !(*thread)->held.lacks_dispatch &&
            dispatch_is_on_in((*thread)->tid))
            return true;
    }
    return false;
}

bool dispatch_fail_call(pid_t tid, const siginfo_t *signal, struct range code)
{
    if (signal->si_signo != SIGSYS || signal->si_code <= 0 ||
        !range_has(code, (uint64_t)signal->si_call_addr))
        return false;
    /* Consuming the report clears the signal, so it is not delivered even if we are killed. */
    thread_consume_report(tid);
    struct registers registers;
    if (registers_read(tid, &registers) == 0) {
        registers_set_result(&registers, (uint64_t)-EPERM);
        registers_write(tid, &registers);
    }
    return true;
}
