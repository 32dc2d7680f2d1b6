/* x86-64: the sizes and types that portable code needs. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

#include "thread_control.h"

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_PAGE_SIZE 4096

/* The page sizes that a kernel may have. page_size() gives that of the running one. */
#define CPU_SMALLEST_PAGE 4096
#define CPU_LARGEST_PAGE 4096

/* The bits that an address of a process uses. A program may keep a tag in the others. */
#define CPU_ADDRESS_BITS 47

/* The bytes below the stack pointer that a function may use without moving it. */
#define CPU_RED_ZONE 128

/* The note of a core file, and the register set of ptrace, that has the vector registers. */
#define CPU_VECTOR_REGISTER_SET NT_X86_XSTATE

/* A feature that the gate may use: rdfsbase, which Linux allows from 5.9 on. */
#define CPU_READS_THREAD_POINTER 1

/* The breakpoint instruction, and how far past its start the pc is when it has trapped. */
#define CPU_TRAP "\xcc"
#define CPU_TRAP_SIZE 1
#define CPU_TRAP_PC_OFFSET 1

/* The size of an instruction that makes a system call. */
#define CPU_SYSCALL_SIZE 2

/* The jump that a fast breakpoint puts at an entry, and how far it reaches. */
#define CPU_JUMP_SIZE 5
#define CPU_JUMP_REACH (UINT64_C(1) << 31)

#define CPU_REGISTER_ARGUMENTS 6

/* The number of hardware breakpoints per thread: the debug registers DR0 to DR3. */
#define CPU_HW_BREAKPOINTS 4

/* Registers as DWARF and libunwind number them. */
#define CPU_FRAME_REGISTERS 17
#define CPU_FRAME_FP 6
#define CPU_FRAME_SP 7
#define CPU_FRAME_PC 16

/* The general registers that a call preserves, and the others but for the stack pointer. */
#define CPU_PRESERVED_REGISTERS 6
#define CPU_SCRATCH_REGISTERS 9

struct registers {
    struct user_regs_struct user;
};

struct frame_registers {
    uint64_t value[CPU_FRAME_REGISTERS];
};
