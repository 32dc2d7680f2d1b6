/* The code through which a thread of the target makes the system calls that we inject. If the
 * tracer dies during one, the stub recovers by itself: it closes our descriptor, restores the
 * thread's signal mask and registers, and jumps back to the interrupted code. */
#pragma once

#include "arch/registers.h"

#define STUB_NAME_SIZE 16

/* All of a thread's state that injected calls change. */
struct thread_context {
    struct registers registers;
    uint64_t signal_mask;
    struct fragile_registers fragile;
};

/* These return 0 or -errno. Saving fails with -EBUSY if the thread is in a state that a system
 * call would end, and that cannot be restored. */
MUST_CHECK int stub_save_fragile(pid_t tid, struct fragile_registers *fragile);
MUST_CHECK int stub_restore_fragile(pid_t tid, const struct fragile_registers *fragile);

struct stub {
    uint8_t bytes[CPU_STUB_MAX_SIZE];
    size_t size;
};

/* Builds the stub for `address`. `name` is stored at its start, for system calls that take a
 * string. If the thread was in an interrupted system call, the stub restarts that call as the
 * kernel would have. False if it cannot return to the thread from there, or would be too large. */
bool stub_build(const char *name, const struct thread_context *saved, uint64_t address,
                struct stub *stub);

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
