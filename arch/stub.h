/* The code through which a borrowed thread makes our system calls. Left to itself after any one of
 * them, it closes our descriptor, restores the thread's signal mask and registers, and goes back.
 */
#pragma once

#include "arch/registers.h"

#define STUB_SIZE 192
#define STUB_NAME_SIZE 16

/* `name` is put at the stub's start, for calls that need a string. `saved_registers` is the
 * thread's state in a stop for signal handling: a system call that it was in is restarted, as the
 * kernel would. */
void stub_build(const char *name, const struct registers *saved_registers, uint64_t signal_mask,
                uint8_t bytes[STUB_SIZE]);

struct stub_call {
    long number;
    uint64_t arguments[6];
    bool opens; /* the result is the descriptor to close */
    int fd;     /* or else this one, or -1 */
};

/* Whether a thread that is in the stub has closed the descriptor. */
bool stub_has_closed(uint64_t address, uint64_t pc);

/* Sets the registers up for one call through the stub at `address`. */
void stub_prepare(uint64_t address, const struct stub_call *call, struct registers *registers);
