#include "arch/registers.h"

#include <asm/processor-flags.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>

#define DEBUG_CONTROL 7

/* HWCAP2_FSGSBASE, which the headers of older kernels lack. */
#define HAS_FSGSBASE 2

int registers_read(pid_t tid, struct registers *registers)
{
    return ptrace(PTRACE_GETREGS, tid, 0, &registers->user) < 0 ? -errno : 0;
}

int registers_write(pid_t tid, const struct registers *registers)
{
    return ptrace(PTRACE_SETREGS, tid, 0, &registers->user) < 0 ? -errno : 0;
}

uint64_t registers_pc(const struct registers *registers)
{
    return registers->user.rip;
}

void registers_set_pc(struct registers *registers, uint64_t pc)
{
    registers->user.rip = pc;
}

/* With the trap flag, an instruction that completes raises SIGTRAP. */
void registers_make_fault_certain(struct registers *registers, int lapsed)
{
    (void)lapsed;
    registers->user.eflags |= X86_EFLAGS_TF;
}

uint64_t registers_strip_code_pointer(uint64_t pointer)
{
    return pointer;
}

uint64_t registers_sp(const struct registers *registers)
{
    return registers->user.rsp;
}

uint64_t registers_thread_pointer(const struct registers *registers)
{
    return registers->user.fs_base;
}

uint32_t registers_cpu_features(void)
{
    return getauxval(AT_HWCAP2) & HAS_FSGSBASE ? CPU_READS_THREAD_POINTER : 0;
}

struct register_values registers_values(const struct registers *registers)
{
    const struct user_regs_struct *r = &registers->user;
    return (struct register_values){
        {r->rbx, r->rbp, r->r12, r->r13, r->r14, r->r15},
        {r->rax, r->rcx, r->rdx, r->rsi, r->rdi, r->r8, r->r9, r->r10, r->r11},
    };
}

uint64_t registers_result(const struct registers *registers)
{
    return registers->user.rax;
}

void registers_set_result(struct registers *registers, uint64_t result)
{
    registers->user.rax = result;
}

uint64_t registers_argument(pid_t tid, const struct registers *registers, unsigned number)
{
    const struct user_regs_struct *r = &registers->user;
    const uint64_t arguments[] = {r->rdi, r->rsi, r->rdx, r->rcx, r->r8, r->r9};
    if (number <= COUNT_OF(arguments))
        return arguments[number - 1];
    return (uint64_t)ptrace(PTRACE_PEEKDATA, tid, r->rsp + 8 * (number - COUNT_OF(arguments)), 0);
}

int registers_return(pid_t tid, const struct registers *registers, uint64_t *pc, uint64_t *sp)
{
    errno = 0;
    *pc = (uint64_t)ptrace(PTRACE_PEEKDATA, tid, registers->user.rsp, 0);
    *sp = registers->user.rsp + 8;
    return -errno;
}

void registers_return_to(struct registers *registers, const struct frame_registers *frame)
{
    struct user_regs_struct *r = &registers->user;
    r->rbx = frame->value[3];
    r->rbp = frame->value[CPU_FRAME_FP];
    r->rsp = frame->value[CPU_FRAME_SP];
    r->r12 = frame->value[12];
    r->r13 = frame->value[13];
    r->r14 = frame->value[14];
    r->r15 = frame->value[15];
}

uint64_t registers_caller_sp(const struct registers *registers)
{
    return registers->user.rsp + sizeof(uint64_t);
}

struct frame_registers registers_as_frame(const struct registers *registers)
{
    const struct user_regs_struct *r = &registers->user;
    return (struct frame_registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
                                     r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
                                     r->rip}};
}

int registers_caller_frame(pid_t tid, const struct registers *registers,
                           struct frame_registers *frame)
{
    *frame = registers_as_frame(registers);
    return registers_return(tid, registers, &frame->value[CPU_FRAME_PC],
                            &frame->value[CPU_FRAME_SP]);
}

long registers_syscall(const struct registers *registers)
{
    return (long)registers->user.orig_rax;
}

uint64_t registers_syscall_argument(const struct registers *registers, unsigned number)
{
    const struct user_regs_struct *r = &registers->user;
    const uint64_t arguments[] = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9};
    return arguments[number - 1];
}

bool registers_entering_syscall(const struct registers *registers)
{
    return (long)registers->user.rax == -ENOSYS;
}

/* The kernel keeps the call's number and arguments until the thread is back in user code. */
void registers_recover_syscall(pid_t tid, struct registers *registers)
{
    (void)tid, (void)registers;
}

void registers_infer_syscall(struct registers *registers, const uint8_t code[SYSCALL_AROUND_BYTES])
{
    (void)registers, (void)code;
}

bool registers_recover_first_argument(pid_t tid, struct registers *registers)
{
    (void)tid, (void)registers;
    return true;
}

int registers_write_unsettled(pid_t tid, const struct registers *registers)
{
    return registers_write(tid, registers);
}

bool registers_show_call_undone(pid_t tid, const struct registers *registers)
{
    (void)tid;
    return registers->user.rax == registers->user.orig_rax;
}

static int set_debug_register(pid_t tid, size_t number, uint64_t value)
{
    size_t offset = offsetof(struct user, u_debugreg) + number * sizeof value;
    return ptrace(PTRACE_POKEUSER, tid, offset, value) < 0 ? -errno : 0;
}

int registers_set_hw_breakpoints(pid_t tid, uint64_t current[CPU_HW_BREAKPOINTS],
                                 const uint64_t wanted[CPU_HW_BREAKPOINTS])
{
    uint64_t enabled = 0, to_enable = 0;
    for (size_t i = 0; i < CPU_HW_BREAKPOINTS; i++) {
        enabled |= (uint64_t)(current[i] != 0) << (2 * i);
        to_enable |= (uint64_t)(wanted[i] != 0) << (2 * i);
        int result =
            wanted[i] && wanted[i] != current[i] ? set_debug_register(tid, i, wanted[i]) : 0;
        if (result < 0)
            return result;
        current[i] = wanted[i];
    }
    return enabled == to_enable ? 0 : set_debug_register(tid, DEBUG_CONTROL, to_enable);
}

void registers_clear_hw_breakpoints(pid_t tid)
{
    set_debug_register(tid, DEBUG_CONTROL, 0);
}

bool signal_frame_at(const uint64_t *words, uint64_t address, struct signal_frame *frame)
{
    enum {
        USER_CODE_SEGMENT = 0x33,
        MAX_FLAGS = 7,
        FARTHEST_FPU_STATE = 1024
    };
    const size_t saved = offsetof(ucontext_t, uc_mcontext.gregs) / sizeof *words;
    uint64_t fpu_state = words[offsetof(ucontext_t, uc_mcontext.fpregs) / sizeof *words];

    /* A ucontext that the kernel wrote has the 64-bit user code segment, only known bits in
     * uc_flags, a null uc_link, and a pointer to aligned FPU state just above it. */
    if ((uint16_t)words[saved + REG_CSGSFS] != USER_CODE_SEGMENT || words[0] > MAX_FLAGS ||
        words[1] != 0 || fpu_state % 64 != 0 || fpu_state - address > FARTHEST_FPU_STATE)
        return false;
    *frame = (struct signal_frame){saved + REG_RIP, words[saved + REG_RIP], words[saved + REG_RSP]};
    return true;
}
