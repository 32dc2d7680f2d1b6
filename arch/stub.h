/* The code through which a thread of the target makes the system calls that we inject. If the
 * tracer dies during one, the stub recovers by itself: it closes our descriptor, restores the
 * thread's signal mask and registers, and jumps back to the interrupted code. */
#pragma once

#include "arch/registers.h"

#define STUB_SIZE 192
#define STUB_NAME_SIZE 16

/* `name` is stored at the stub's start, for system calls that take a string. `saved_registers` must
 * come from a stop in the kernel's signal handling: if the thread was in an interrupted system
 * call, the stub restarts that call as the kernel would have. */
void stub_build(const char *name, const struct registers *saved_registers, uint64_t signal_mask,
                uint8_t bytes[STUB_SIZE]);

struct stub_call {
    long number;
    uint64_t arguments[6];
    bool opens; /* the call returns a descriptor, which the stub must close */
    int fd;     /* otherwise the descriptor to close, or -1 */
};

/* Whether a thread at `pc`, in the stub at `address`, is past the stub's close() call. */
bool stub_has_closed(uint64_t address, uint64_t pc);

/* Sets the registers up for one call through the stub at `address`. */
void stub_prepare(uint64_t address, const struct stub_call *call, struct registers *registers);
