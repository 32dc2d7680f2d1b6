/* A thread that is at a system call: the code that made the call, and the thread's registers. */
#pragma once

#include "arch/registers.h"

/* How much of the code before the pc these functions take. */
#define SYSCALL_SITE_BYTES 48

#define SYSCALL_ARGUMENTS 6

/* Whether the code ends in the instruction that makes a system call. */
bool syscall_site_is(const uint8_t code[SYSCALL_SITE_BYTES]);

/* Whether the code is that of the C library's syscall(), which makes any call for its caller. */
bool syscall_site_is_generic(const uint8_t code[SYSCALL_SITE_BYTES]);

/* Which of the system calls the code loads the number of last, or -1. */
long syscall_site_number(const uint8_t code[SYSCALL_SITE_BYTES], const long *numbers, size_t count);

/* The registers of a thread whose call was interrupted, as far as /proc/TID/syscall gives them. The
 * others are 0. `number` is -1 if the thread is in no system call. */
struct registers syscall_site_registers(long number, const uint64_t arguments[SYSCALL_ARGUMENTS],
                                        uint64_t sp, uint64_t pc);
