/* What an unwind starts from, and what it gives. */
#pragma once

#include <sys/types.h>

#include "cpu.h"
#include "heap/event.h"

/* Where the registers and the stack's contents come from. */
enum unwind_source {
    /* The gate saved the registers and copied the stack at a call's return; the thread has run on.
     */
    UNWIND_COPY,
    /* The gate saved the registers at a call's return, and the thread waits there on a futex. */
    UNWIND_PARKED,
    /* The thread is in a ptrace stop at a call's return. libunwind-ptrace reads it. */
    UNWIND_STOPPED_AT_RETURN,
    /* The same at any instruction, as for a crash. The address space's mappings must be current. */
    UNWIND_STOPPED,
    /* The thread is at any instruction, and stays there with no ptrace stop: it is in a core file,
     * or waits in the kernel. */
    UNWIND_STILL,
};

struct unwind_request {
    enum unwind_source source;
    pid_t tid; /* the stopped thread; for a parked one, any live thread of its process */
    const struct frame_registers *registers; /* for any thread that is in no ptrace stop */
    const uint8_t *copy;                     /* from the stack pointer up */
    size_t copy_size;
    size_t
        most_restored; /* a limit on `restored` below STACK_RESTORED_FRAMES, to save time; or 0 */
};

#define STACK_RESTORED_FRAMES 32

#define UNWIND_MAX_INPUTS 512
#define UNWIND_INPUT_REGISTER (1U << 30)

/* The registers and stack words that an unwind has read, in that order: the pc, the stack pointer,
 * and then the rest. Only an unwind of UNWIND_COPY or UNWIND_PARKED has any. */
struct unwind_inputs {
    bool are_complete; /* they alone decide the frames, and there was no signal frame */
    size_t count;
    /* An offset from the stack pointer, or UNWIND_INPUT_REGISTER plus a register's number. */
    uint32_t sources[UNWIND_MAX_INPUTS];
    uint64_t values[UNWIND_MAX_INPUTS];
};

struct stack {
    struct frame frames[STACK_MAX_FRAMES];
    uint64_t sp[STACK_MAX_FRAMES]; /* of each frame */
    size_t depth;
    size_t uninterrupted;   /* how many frames come before the first that a signal interrupted */
    bool interrupted;       /* it has a signal frame */
    bool truncated;         /* it does not reach the thread's entry */
    bool read_outside_copy; /* it is truncated, and needed memory that was not copied */
    bool thread_was_killed; /* SIGKILL took the thread out of its ptrace stop during the walk */
    bool has_unknown_code;  /* it has an address outside every module */

    /* With UNWIND_STOPPED or UNWIND_STILL: the registers in so many of the innermost frames. */
    size_t restored;
    struct frame_registers registers[STACK_RESTORED_FRAMES];

    struct unwind_inputs inputs;
};

/* The result borrows the frames. */
static inline struct stack_trace stack_trace_of(const struct stack *stack)
{
    return (struct stack_trace){stack->frames, stack->depth, stack->truncated};
}
