/* aarch64: the sizes and types that portable code needs. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

#include "thread_control.h"

#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_PAGE_SIZE 4096

/* The page sizes that a kernel may have. page_size() gives that of the running one. */
#define CPU_SMALLEST_PAGE 4096
#define CPU_LARGEST_PAGE 65536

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
#define CPU_FRAME_LR 30
#define CPU_FRAME_SP 31
#define CPU_FRAME_PC 32

/* The general registers that a call preserves, x19 to x29, and the others. */
#define CPU_PRESERVED_REGISTERS 11
#define CPU_SCRATCH_REGISTERS 20

struct registers {
    struct user_regs_struct user;
    /* The kernel keeps these apart from the general registers. */
    uint64_t thread_pointer;
    long syscall;            /* or -1 */
    uint64_t first_argument; /* of that call, whose result replaces it in x0 */
};

struct frame_registers {
    uint64_t value[CPU_FRAME_REGISTERS];
};
