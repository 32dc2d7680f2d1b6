/* What the targets need to know of the CPU. */
#ifndef TESTS_TARGETS_MACHINE_H
#define TESTS_TARGETS_MACHINE_H

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "target.h"

/* CALL_WITH_4000 is the code of `void *(size_t, void *(*function)(size_t))`, which keeps a frame
 * pointer and returns function(4000). CALL_THROUGH passes its first argument on instead.
 * JUMP_TO_NEXT_WORD jumps to the address that is stored after it. */
#if defined __x86_64__

#define LARGEST_PAGE 4096
#define BREAKPOINT "int3"
#define OTHER_BREAKPOINT ".byte 0xcd, 3; nop" /* The long form. */
#define BREAKPOINT_AFTER_SYSCALL()                                                                 \
    __asm__ volatile("mov %0, %%eax; syscall; int3" : : "i"(SYS_getpid) : "rax", "rcx", "r11")
#define BREAKPOINT_CODE 0xccccccccU

typedef uint8_t code_unit;
/* push %rbp; mov %rsp,%rbp; [mov $4000,%edi;] call *%rsi; pop %rbp; ret */
#define CALL_THROUGH 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3
#define CALL_WITH_4000 0x55, 0x48, 0x89, 0xe5, 0xbf, 0xa0, 0x0f, 0, 0, 0xff, 0xd6, 0x5d, 0xc3
#define JUMP_TO_NEXT_WORD 0xff, 0x25, 0, 0, 0, 0 /* jmp *0(%rip) */
#define CALL_ON_STACK "mov %0, %%rsp; call *%1"

#define SAVED_PC(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])
#define LAST_FAULT_ADDRESS(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_CR2])

/* int3 leaves the pc after itself, and gives no address. */
static inline void pass_breakpoint(siginfo_t *info, void *context)
{
    (void)info, (void)context;
}

#elif defined __aarch64__

#define LARGEST_PAGE 65536
#define BREAKPOINT "brk #0"
#define OTHER_BREAKPOINT "brk #1000" /* That of __builtin_trap(). */
#define BREAKPOINT_AFTER_SYSCALL()                                                                 \
    __asm__ volatile("mov x8, %0; svc #0; brk #0" : : "i"(SYS_getpid) : "x0", "x8")
#define BREAKPOINT_CODE 0xd4200000U

typedef uint32_t code_unit;
/* stp x29, x30, [sp, #-16]!; mov x29, sp; [mov x0, #4000;] blr x1; ldp x29, x30, [sp], #16; ret */
#define CALL_THROUGH 0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0
#define CALL_WITH_4000 0xa9bf7bfd, 0x910003fd, 0xd281f400, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0
#define JUMP_TO_NEXT_WORD 0x58000050, 0xd61f0200 /* ldr x16, . + 8; br x16 */
#define CALL_ON_STACK "mov sp, %0; blr %1"

#define SAVED_PC(context) (((ucontext_t *)(context))->uc_mcontext.pc)
#define LAST_FAULT_ADDRESS(context) (((ucontext_t *)(context))->uc_mcontext.fault_address)

/* If a brk raised the signal, checks and clears its address, and lets the handler return past it.
 */
static inline void pass_breakpoint(siginfo_t *info, void *context)
{
    if (info->si_signo != SIGTRAP || info->si_code != TRAP_BRKPT)
        return;
    CHECK((uintptr_t)info->si_addr == SAVED_PC(context));
    info->si_addr = NULL;
    SAVED_PC(context) += sizeof(code_unit);
}

#endif

/* Makes code that was written as data fit to run. */
static inline void publish_code(void *code, size_t size)
{
    __builtin___clear_cache((char *)code, (char *)code + size);
}

#endif
