#include "arch/registers.h"

#include <sys/ptrace.h>
#include <sys/ucontext.h>

#include "regset.h"
#include "settled_call.h"

/* In the processor state: the kind of branch that led to the pc, which BTI checks. */
#define BRANCH_TYPE (UINT64_C(3) << 10)

int registers_read(pid_t tid, struct registers *registers)
{
    int syscall = -1;
    *registers = (struct registers){0};
    int result = regset_read(tid, NT_PRSTATUS, &registers->user, sizeof registers->user);
    if (result >= 0)
        result = regset_read(tid, NT_ARM_TLS, &registers->thread_pointer, sizeof(uint64_t));
    if (result >= 0)
        result = regset_read(tid, NT_ARM_SYSTEM_CALL, &syscall, sizeof syscall);
    registers->syscall = syscall;
    registers->first_argument = registers->user.regs[0];
    return result < 0 ? result : 0;
}

/* The kernel restarts a call itself only if it has not settled it yet. */
int registers_write(pid_t tid, const struct registers *registers)
{
    struct user_regs_struct user =
        registers->has_forgotten_call ? settled_call_registers(registers) : registers->user;
    return regset_write(tid, NT_PRSTATUS, &user, sizeof user);
}

uint64_t registers_pc(const struct registers *registers)
{
    return registers->user.pc;
}

/* No branch leads to the new pc, so it need not be a landing pad. */
void registers_set_pc(struct registers *registers, uint64_t pc)
{
    if (pc != registers->user.pc)
        registers->user.pstate &= ~BRANCH_TYPE;
    registers->user.pc = pc;
}

/* An untraced thread cannot be made to step. So it is sent to a pc that raises the same signal:
 * its own, made a kernel address or misaligned. That spoils its core file, so it is done only if
 * the fault would not recur. */
void registers_make_fault_certain(struct registers *registers, int lapsed)
{
    if (lapsed == SIGSEGV)
        registers->user.pc |= UINT64_C(1) << 55;
    else if (lapsed == SIGBUS)
        registers->user.pc |= 1;
}

/* xpaclri knows where this kernel puts signatures, and does nothing on a CPU without them. The mask
 * serves for a core file that is read on such a CPU. */
uint64_t registers_strip_code_pointer(uint64_t pointer)
{
    register uint64_t link __asm__("x30") = pointer;
    __asm__("hint #7" : "+r"(link));
    return link & ((UINT64_C(1) << CPU_ADDRESS_BITS) - 1);
}

uint64_t registers_sp(const struct registers *registers)
{
    return registers->user.sp;
}

uint64_t registers_thread_pointer(const struct registers *registers)
{
    return registers->thread_pointer;
}

uint32_t registers_cpu_features(void)
{
    return CPU_READS_THREAD_POINTER;
}

enum {
    FIRST_PRESERVED = 19
};

struct register_values registers_values(const struct registers *registers)
{
    struct register_values values;
    memcpy(values.preserved, &registers->user.regs[FIRST_PRESERVED], sizeof values.preserved);
    memcpy(values.scratch, registers->user.regs, FIRST_PRESERVED * sizeof(uint64_t));
    values.scratch[FIRST_PRESERVED] = registers->user.regs[CPU_FRAME_LR];
    return values;
}

uint64_t registers_result(const struct registers *registers)
{
    return registers->user.regs[0];
}

void registers_set_result(struct registers *registers, uint64_t result)
{
    registers->user.regs[0] = result;
}

uint64_t registers_argument(pid_t tid, const struct registers *registers, unsigned number)
{
    if (number <= CPU_REGISTER_ARGUMENTS)
        return registers->user.regs[number - 1];
    uint64_t address = registers->user.sp + sizeof address * (number - CPU_REGISTER_ARGUMENTS - 1);
    return (uint64_t)ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

int registers_return(pid_t tid, const struct registers *registers, uint64_t *pc, uint64_t *sp)
{
    (void)tid;
    *pc = registers_strip_code_pointer(registers->user.regs[CPU_FRAME_LR]);
    *sp = registers->user.sp;
    return 0;
}

void registers_return_to(struct registers *registers, const struct frame_registers *frame)
{
    memcpy(&registers->user.regs[FIRST_PRESERVED], &frame->value[FIRST_PRESERVED],
           CPU_PRESERVED_REGISTERS * sizeof(uint64_t));
    registers->user.sp = frame->value[CPU_FRAME_SP];
}

uint64_t registers_caller_sp(const struct registers *registers)
{
    return registers->user.sp;
}

/* user_regs_struct starts with the frame registers, in their order. */
struct frame_registers registers_as_frame(const struct registers *registers)
{
    struct frame_registers frame;
    memcpy(&frame, &registers->user, sizeof frame);
    return frame;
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
    return registers->syscall;
}

uint64_t registers_syscall_argument(const struct registers *registers, unsigned number)
{
    return number == 1 ? registers->first_argument : registers->user.regs[number - 1];
}

/* For the time of a system call stop, the kernel puts 0 in x7 at the entry, and 1 at the exit. */
bool registers_entering_syscall(const struct registers *registers)
{
    return !registers->has_forgotten_call && registers->user.regs[7] == 0;
}

bool signal_frame_at(const uint64_t *words, uint64_t address, struct signal_frame *frame)
{
    enum {
        SP = offsetof(ucontext_t, uc_mcontext.sp) / sizeof *words,
        PC = offsetof(ucontext_t, uc_mcontext.pc) / sizeof *words,
        FIRST_RECORD = offsetof(ucontext_t, uc_mcontext.__reserved) / sizeof *words,
    };
    _Static_assert(FIRST_RECORD < SIGNAL_FRAME_WORDS, "cpu.h is wrong");

    /* A ucontext that the kernel wrote is aligned, has neither flags nor a link, and its first
     * record is that of the floating-point registers. */
    const uint64_t fpsimd_header = (uint64_t)sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC;
    if (words[FIRST_RECORD] != fpsimd_header || address % 16 != 0 || words[0] != 0 || words[1] != 0)
        return false;
    *frame = (struct signal_frame){PC, words[PC], words[SP]};
    return true;
}
