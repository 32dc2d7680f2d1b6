#include "arch/stub.h"

#include <signal.h>
#include <sys/syscall.h>

#include "emit.h"

enum {
    MASK_AT = STUB_NAME_SIZE,
    PC_AT = MASK_AT + 8,
    OPEN_AT = PC_AT + 8,
    CALL_AT = OPEN_AT + 6,
    CLOSED_AT = CALL_AT + 11
};

#define SYSCALL 0x0f, 0x05

/* The registers with which the kernel would resume the thread. To restart a system call, it moves
 * the pc back to the `syscall` instruction. */
static struct user_regs_struct as_resumed(struct user_regs_struct r)
{
    if ((long)r.orig_rax >= 0 && result_is_restart(r.rax)) {
        r.rax = -r.rax == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : r.orig_rax;
        r.rip -= 2;
    }
    return r;
}

static void load_32(uint8_t **at, enum cpu_register to, uint32_t value)
{
    if (to >= R8)
        EMIT(at, 0x41);
    EMIT(at, 0xb8 | (to & 7));
    emit_32(at, value);
}

int stub_save_fragile(pid_t tid, struct fragile_registers *fragile)
{
    (void)tid, (void)fragile;
    return 0;
}

int stub_restore_fragile(pid_t tid, const struct fragile_registers *fragile)
{
    (void)tid, (void)fragile;
    return 0;
}

/* The stub uses no stack, since the thread's may be tiny, and changes no flags. */
bool stub_build(const char *name, const struct thread_context *saved, uint64_t address,
                struct stub *stub)
{
    (void)address;
    struct user_regs_struct r = as_resumed(saved->registers.user);
    *stub = (struct stub){.size = sizeof stub->bytes};
    uint8_t *bytes = stub->bytes;
    memcpy(bytes, name, strnlen(name, STUB_NAME_SIZE - 1));
    uint8_t *at = bytes + MASK_AT;
    emit_64(&at, saved->signal_mask);
    emit_64(&at, r.rip);

    /* OPEN_AT: syscall; mov %eax, %ebx; jump over CALL_AT. */
    EMIT(&at, SYSCALL, 0x89, 0xc3, 0xeb, 0x02);
    EMIT(&at, SYSCALL); /* CALL_AT */

    EMIT(&at, 0x89, 0xdf); /* mov %ebx, %edi */
    load_32(&at, RAX, SYS_close);
    EMIT(&at, SYSCALL);

    load_32(&at, RAX, SYS_rt_sigprocmask);
    load_32(&at, RDI, SIG_SETMASK);
    EMIT(&at, 0x48, 0x8d, 0x35); /* lea mask(%rip), %rsi */
    emit_distance(&at, bytes + MASK_AT);
    load_32(&at, RDX, 0);
    load_32(&at, R10, sizeof saved->signal_mask);
    EMIT(&at, SYSCALL);

    const uint64_t values[] = {r.rax, r.rcx, r.rdx, r.rbx, 0,     0,
                               r.rsi, r.rdi, r.r8,  r.r9,  r.r10, r.r11};
    for (enum cpu_register which = RAX; which <= R11; which++) {
        if (which != RSP && which != RBP)
            emit_load(&at, which, values[which]);
    }
    EMIT(&at, 0xff, 0x25); /* jmp *pc(%rip) */
    emit_distance(&at, bytes + PC_AT);
    return true;
}

bool stub_has_closed(uint64_t address, uint64_t pc)
{
    return pc >= address + CLOSED_AT;
}

void stub_prepare(uint64_t address, const struct stub_call *call, struct registers *registers)
{
    struct user_regs_struct *r = &registers->user;
    r->rip = address + (call->opens ? OPEN_AT : CALL_AT);
    r->orig_rax = (uint64_t)-1; /* keeps the kernel from restarting an interrupted system call */
    r->rax = (uint64_t)call->number;
    r->rbx = (uint64_t)call->fd;
    r->rdi = call->arguments[0];
    r->rsi = call->arguments[1];
    r->rdx = call->arguments[2];
    r->r10 = call->arguments[3];
    r->r8 = call->arguments[4];
    r->r9 = call->arguments[5];
}
