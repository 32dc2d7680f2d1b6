#include "settled_call.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "assemble.h"

struct user_regs_struct settled_call_registers(const struct registers *registers)
{
    struct user_regs_struct r = registers->user;
    if (registers->syscall < 0 || !result_is_restart(r.regs[0]))
        return r;
    if (-r.regs[0] == ERESTART_RESTARTBLOCK)
        r.regs[SYSCALL_NUMBER] = SYS_restart_syscall;
    r.regs[0] = registers->first_argument;
    r.pc -= CPU_SYSCALL_SIZE;
    return r;
}

void registers_infer_syscall(struct registers *registers, const uint8_t code[SYSCALL_AROUND_BYTES])
{
    uint32_t around[2];
    memcpy(around, code, sizeof around);
    struct user_regs_struct *r = &registers->user;
    if (registers->syscall >= 0 || (around[0] != A64_SVC_0 && around[1] != A64_SVC_0))
        return;
    registers->syscall = (int)r->regs[SYSCALL_NUMBER];
    registers->has_forgotten_call = registers->syscall >= 0;
    registers->first_argument = 0;
    if (around[1] == A64_SVC_0 && registers->has_forgotten_call) {
        registers->first_argument = r->regs[0];
        r->regs[0] = (uint64_t)-ERESTARTNOHAND;
        r->pc += CPU_SYSCALL_SIZE;
    }
}

/* ptrace is refused the memory of a process that has changed its ids. No code is then read, and the
 * thread seems to be in no call. */
void registers_recover_syscall(pid_t tid, struct registers *registers)
{
    if (registers->syscall >= 0)
        return;
    long code = ptrace(PTRACE_PEEKTEXT, tid, registers->user.pc - CPU_SYSCALL_SIZE, 0);
    registers_infer_syscall(registers, (const uint8_t *)&code);
}

/* The kernel keeps the argument, but from Linux 5.3 on it tells it only at a call's entry or its
 * seccomp event, and it goes by the stop's siginfo to know those. */
bool registers_recover_first_argument(pid_t tid, struct registers *registers)
{
    if (registers->has_forgotten_call && result_is_restart(registers->user.regs[0]))
        return true;
    siginfo_t real,
        disguise = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info call = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, 0, &real) < 0)
        return false;
    disguise.si_signo = real.si_signo;
    if (ptrace(PTRACE_SETSIGINFO, tid, 0, &disguise) < 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, 0, &real);
    registers->first_argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

int registers_write_unsettled(pid_t tid, const struct registers *registers)
{
    struct registers unsettled = *registers;
    unsettled.has_forgotten_call = false;
    return registers_write(tid, &unsettled);
}

bool registers_show_call_undone(pid_t tid, const struct registers *registers)
{
    struct registers call = *registers;
    return registers_recover_first_argument(tid, &call) && call.first_argument == call.user.regs[0];
}
