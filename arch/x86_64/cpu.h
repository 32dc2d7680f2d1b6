/* x86-64: the sizes and types that portable code needs. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_PAGE_SIZE 4096

/* The breakpoint instruction, and how far past its start the pc is when it has trapped. */
#define CPU_TRAP "\xcc"
#define CPU_TRAP_SIZE 1
#define CPU_TRAP_PC_OFFSET 1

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

struct registers {
    struct user_regs_struct user;
};

struct frame_registers {
    uint64_t value[CPU_FRAME_REGISTERS];
};
