/* What a breakpoint of any kind reports. */
#pragma once

#include "base/common.h"

struct module;

#define STACK_MAX_FRAMES 256

struct frame {
    const struct module *module; /* the process's JIT module for code outside any file */
    uint64_t address; /* in the process: a return address minus one, or an interrupted pc */
};

/* The addresses of synthetic frames, which have no module. Some profile readers identify a frame
 * only by its address, so each has a fixed one. They cannot collide with code: even as file
 * offsets, they fall within the ELF headers. */
enum {
    FRAME_TRUNCATED = 0x100,
    FRAME_LOST = 0x110,
    FRAME_TOO_MANY = 0x120,
};

/* With no frames and without `truncated`, the stack was lost. */
struct stack_trace {
    const struct frame *frames; /* the innermost first */
    size_t depth;
    bool truncated; /* it does not reach the thread's entry */
};

/* Where the heap has counted the calls with one stack, so that it need not look the stack up again.
 * All zeros is an empty one. It is for one heap, and its threads' names must not move. */
struct row_memo {
    const char *thread;
    uint32_t rows[8]; /* their indexes plus one, by the size class */
};

/* A sampled call that allocated a block. */
struct allocation {
    uint64_t id;              /* names the block until it is freed; 0 if frees are not profiled */
    uint64_t size;            /* as requested */
    uint64_t rate;            /* the sampling rate when it was drawn */
    struct stack_trace stack; /* from the allocator's caller on */
    bool untracked;           /* its free will not be seen */
    uint64_t time;            /* when the tracer received the event */
    uint64_t call_rate;       /* when it was drawn, or 0 for none: see heap/sampling.h */
    uint64_t address;
    const char *thread;    /* the calling thread's name, or NULL; it lasts only for the call */
    bool resizes;          /* it replaces another block, as with realloc, and that is now freed */
    uint64_t old_id;       /* of that block, or 0 if it was not sampled */
    struct row_memo *memo; /* of the stack, or NULL */
};
