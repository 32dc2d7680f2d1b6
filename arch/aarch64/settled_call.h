/* A system call that the kernel has settled: see registers_recover_syscall(). */
#pragma once

#include "arch/registers.h"

/* The registers with which the kernel would resume the thread, if no signal handler ran. */
struct user_regs_struct settled_call_registers(const struct registers *registers);
