/* aarch64: the sizes and types that portable code needs. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

#include "page_sizes.h"
#include "thread_control.h"

#define CPU_ELF_MACHINE EM_AARCH64

/* The bits that an address of a process uses, unless it asks mmap for more. The others may hold a
 * tag, or the signature of a return address. */
#define CPU_ADDRESS_BITS 48

/* The bytes below the stack pointer that a function may use without moving it. */
#define CPU_RED_ZONE 0

/* The note of a core file, and the register set of ptrace, that has the vector registers. */
#define CPU_VECTOR_REGISTER_SET NT_FPREGSET

/* A feature that the gate may use: every aarch64 CPU lets a thread read TPIDR_EL0. */
#define CPU_READS_THREAD_POINTER 1

/* The breakpoint instruction, brk #0, and how far past its start the pc is when it has trapped. */
#define CPU_TRAP "\x00\x00\x20\xd4"
#define CPU_TRAP_SIZE 4
#define CPU_TRAP_PC_OFFSET 0

/* The size of an instruction that makes a system call. */
#define CPU_SYSCALL_SIZE 4

/* The jump that a fast breakpoint puts at an entry, and how far it reaches. */
#define CPU_JUMP_SIZE 4
#define CPU_JUMP_REACH (UINT64_C(1) << 27)

#define CPU_REGISTER_ARGUMENTS 8

/* The hardware breakpoints that a thread uses. A CPU has from 2 to 16, and servers have 6. */
#define CPU_HW_BREAKPOINTS 4

/* Registers as libunwind numbers them: x0 to x30 and sp as in DWARF, and then the pc. */
#define CPU_FRAME_REGISTERS 33
#define CPU_FRAME_FP 29
#define CPU_FRAME_SP 31
#define CPU_FRAME_PC 32

/* The register in which a call leaves its return address. */
#define CPU_FRAME_LR 30

/* The code to which a signal handler returns has no unwind information. It is always
 * `mov x8, #__NR_rt_sigreturn; svc #0`, and the interrupted code's frame registers lie so far above
 * its stack pointer: past a siginfo_t, and the start of a ucontext_t. */
#define CPU_SIGNAL_TRAMPOLINE UINT64_C(0xd4000001d2801168)
#define CPU_SIGNAL_REGISTERS_AT (128 + 184)

/* How much of a signal frame it takes to recognize one. */
#define CPU_SIGNAL_FRAME_WORDS 60

/* A thread that is resumed at its hardware breakpoint traps again. */
#define CPU_HW_BREAKPOINT_REPEATS 1

/* Before a stop for a signal or an interrupt, the kernel forgets the thread's system call: see
 * registers_recover_syscall(). */
#define CPU_FORGETS_SYSCALL 1

/* The first release with PTRACE_GET_SYSCALL_INFO and PTRACE_SYSEMU, which put such a call back. */
#define CPU_OLDEST_LINUX "5.3"

/* The most room that the stub takes, and whether it can only return to code within a jump. */
#define CPU_STUB_MAX_SIZE 3072
#define CPU_STUB_MUST_BE_NEAR 1

/* Code of ours may start at any multiple of this. */
#define CPU_CODE_ALIGNMENT 4

/* The general registers that a call preserves, x19 to x29, and the others. */
#define CPU_PRESERVED_REGISTERS 11
#define CPU_SCRATCH_REGISTERS 20

struct registers {
    struct user_regs_struct user;
    /* The kernel keeps these apart from the general registers. */
    uint64_t thread_pointer;
    long syscall;            /* or -1 */
    uint64_t first_argument; /* of that call, whose result replaces it in x0 */
    bool has_forgotten_call; /* the kernel has, and `syscall` is inferred from the code */
};

/* A system call zeroes the predicates of SVE, and all of its vectors past the first 128 bits. This
 * is their register set as ptrace gives it, with room for the longest vectors. */
struct fragile_registers {
    size_t size; /* 0 if the thread has nothing to lose */
    _Alignas(16) uint8_t sve[9216];
};

struct frame_registers {
    uint64_t value[CPU_FRAME_REGISTERS];
};
