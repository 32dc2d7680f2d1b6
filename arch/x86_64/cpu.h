/* x86-64: the sizes and types that portable code needs. */
#pragma once

#include <elf.h>
#include <sys/user.h>

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_PAGE_SIZE 4096

struct registers {
    struct user_regs_struct user;
};
