#include "ptrace/init_faults.h"

#include <sys/ptrace.h>

#include "arch/registers.h"
#include "procfs/maps.h"
#include "procfs/memory.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* Whether the thread's own instruction raised the signal. A process can also queue a signal that
 * looks like a fault, but then gets it on its return from that system call. */
static bool is_fault(struct thread *thread, const siginfo_t *signal, struct registers registers)
{
    int number = signal->si_signo, code = signal->si_code;
    if (number == SIGSYS)
        return code > 0 && (uint64_t)signal->si_call_addr == registers_pc(&registers);
    settled_recover_call(thread, &registers);
    if (code <= 0 ||
        (registers_syscall(&registers) >= 0 && !settled_fault_recurs(thread, &registers)))
        return false;
    return number == SIGTRAP ? code == SI_KERNEL || code == TRAP_BRKPT || code == TRAP_TRACE
                             : !(number == SIGBUS && code == BUS_MCEERR_AO);
}

/* A breakpoint, and a system call that a filter refuses, leave the pc past the instruction. */
static uint64_t find_instruction(pid_t tid, const siginfo_t *signal, uint64_t pc)
{
    if (signal->si_signo == SIGSYS)
        return pc - CPU_SYSCALL_SIZE;
    char code[CPU_TRAP_SIZE];
    uint64_t trap = pc - CPU_TRAP_PC_OFFSET;
    bool is_breakpoint = signal->si_signo == SIGTRAP && signal->si_code != TRAP_TRACE &&
                         memory_read(tid, trap, code, sizeof code) == 0 &&
                         memcmp(code, CPU_TRAP, sizeof code) == 0;
    return is_breakpoint ? trap : pc;
}

/* Whether another thread, or process, may have made the access valid since it faulted. */
static bool may_succeed_now(pid_t tid, const siginfo_t *signal)
{
    uint64_t address = (uint64_t)signal->si_addr;
    if (signal->si_signo == SIGBUS)
        return memory_read(tid, address, &(char){0}, 1) == 0;
    if (signal->si_signo != SIGSEGV)
        return false;
    struct maps maps = {0};
    bool may_succeed = maps_read(tid, &maps) < 0;
    const struct mapping *mapping = maps_find(&maps, address);
    may_succeed |= mapping && (signal->si_code == SEGV_MAPERR || mapping->writable);
    maps_release(&maps);
    return may_succeed;
}

/* The thread must not run on past its fault. So no handler may run, and the process must end even
 * if the instruction succeeds this time. The kernel unblocks the signal of a fault by itself. */
static void make_death_certain(pid_t tid, const siginfo_t *signal, struct registers *registers)
{
    uint64_t every_signal = UINT64_MAX;
    ptrace(PTRACE_SETSIGMASK, tid, sizeof every_signal, &every_signal);
    registers_set_pc(registers, find_instruction(tid, signal, registers_pc(registers)));
    registers_make_fault_certain(registers, may_succeed_now(tid, signal) ? signal->si_signo : 0);
    registers_write(tid, registers);
}

bool init_fault_intercept(struct thread *thread, int signal)
{
    struct tracee *tracee = thread->tracee;
    if (!signal || !(SIGNAL_BIT(signal) & FAULT_SIGNALS) || tracee->tracer->rescuing ||
        tracee_is_let_go(tracee) ||
        (thread->pid == tracee->pid && tracee_namespace_pid(tracee) != 1))
        return false;
    siginfo_t info;
    struct registers registers;
    if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info) < 0 ||
        registers_read(thread->tid, &registers) < 0 || !is_fault(thread, &info, registers))
        return false;
    struct status status = status_read(thread->tid);
    if (status.namespace_pid != 1 ||
        (status.caught_signals | status.ignored_signals) & SIGNAL_BIT(signal))
        return false;
    make_death_certain(thread->tid, &info, &registers);
    thread->init_fault = signal;
    reports_expect(tracee->tracer, thread);
    return true;
}

bool init_fault_is_pending(const struct thread *thread)
{
    return thread->init_fault && !thread->tracee->tracer->rescuing;
}

void init_fault_expect_death(struct thread *thread)
{
    struct tracee *tracee = thread->tracee;
    VEC_PUSH(&tracee->tracer->init_deaths, {tracee, thread->pid, thread->tid, thread->init_fault});
    thread->init_fault = 0;
}
