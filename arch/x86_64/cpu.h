/* x86-64: the sizes and types that portable code needs. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

#include "page_sizes.h"
#include "thread_control.h"

#define CPU_ELF_MACHINE EM_X86_64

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

/* The register in which a call leaves its return address, or -1 if it pushes that. */
#define CPU_FRAME_LR (-1)

/* The code to which a signal handler returns has unwind information, so it needs no recognizing. */
#define CPU_SIGNAL_TRAMPOLINE 0
#define CPU_SIGNAL_REGISTERS_AT 0

/* How much of a signal frame it takes to recognize one. */
#define CPU_SIGNAL_FRAME_WORDS 32

/* A thread that is resumed at its hardware breakpoint goes past it. */
#define CPU_HW_BREAKPOINT_REPEATS 0

/* At a stop for a signal or an interrupt, the kernel still knows the thread's system call. */
#define CPU_FORGETS_SYSCALL 0

/* No release of Linux is refused. */
#define CPU_OLDEST_LINUX "0"

/* The most room that the stub takes, and whether it can only return to code within a jump. */
#define CPU_STUB_MAX_SIZE 192
#define CPU_STUB_MUST_BE_NEAR 0

/* Code of ours may start at any multiple of this. */
#define CPU_CODE_ALIGNMENT 1

/* The general registers that a call preserves, and the others but for the stack pointer. */
#define CPU_PRESERVED_REGISTERS 6
#define CPU_SCRATCH_REGISTERS 9

struct registers {
    struct user_regs_struct user;
};

/* A system call changes no register but the general ones. */
struct fragile_registers {
    char none;
};

struct frame_registers {
    uint64_t value[CPU_FRAME_REGISTERS];
};
