/* From a thread's registers and stack to its frames. */
#pragma once

#include "cpu.h"
#include "heap/event.h"
#include "target/address_space.h"

struct stack {
    struct frame frames[STACK_MAX_FRAMES];
    uint64_t sp[STACK_MAX_FRAMES]; /* of each frame */
    size_t depth;
    size_t uninterrupted; /* how many frames come before the first that a signal interrupted */
    bool interrupted;     /* it has a signal frame */
    bool truncated;
    bool left_copy;       /* it needed memory that was not copied */
    bool left_known_code; /* it has an address outside every module */
};

/* A thread at the return from a call. */
struct capture {
    const struct frame_registers *registers;
    pid_t tid; /* through which to read its stack, if that was not copied; it must not run */
    const uint8_t *copy; /* from the stack pointer on, or NULL */
    size_t copy_size;
    bool at_instruction; /* the thread was stopped at its pc instead */
};

/* Maps a pc in code that we put into the process to the original code; or returns it as it is. */
typedef uint64_t pc_translator(void *context, uint64_t pc);

struct unwinder;

struct unwinder *unwinder_create(const struct loaded *loaded, pc_translator *translate,
                                 void *context);
void unwinder_destroy(struct unwinder *unwinder);

void unwinder_walk(struct unwinder *unwinder, const struct capture *capture, struct stack *stack);
