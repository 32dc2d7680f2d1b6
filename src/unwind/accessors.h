/* The callbacks through which libunwind finds CFI, and reads registers and memory.
 *
 * CFI always comes from our own look-up in the module's file. libunwind-ptrace's opens files by
 * their bare paths, and finds nothing for lld, static, musl, deleted or chrooted programs.
 *
 * The registers and the stack of a thread in a ptrace stop are read by libunwind-ptrace's
 * accessors. Those make ptrace requests, which fail for any other thread, so copies and parked
 * threads are read by code of our own. Writes are never passed on: libunwind-ptrace would make them
 * in the process. */
#pragma once

#include <libunwind.h>

#include "arch/code.h"
#include "target/address_space.h"
#include "unwind/stack.h"

#define ACCESSORS_WINDOW_BYTES 8192

/* The argument of every callback. */
struct accessors {
    unw_addr_space_t libunwind;
    struct address_space *space;

    /* For the walk in progress. */
    const struct unwind_request *request;
    void *ptrace; /* from _UPT_create(), for a stopped thread; or NULL */
    struct frame_registers registers;
    uint64_t known_registers;    /* a bit for each that is in `registers` */
    const struct module *module; /* of the frame that is being left */
    struct code table;           /* the part of its file that was last read */
    bool has_no_cfi;             /* that frame */
    bool has_failed_read;        /* for that frame */
    struct range instructions;   /* of its FDE, if libunwind must be shown `rewritten` for them */
    VEC(uint8_t) rewritten;
    unsigned reads; /* for that frame */
    bool is_deep;   /* the walk is past STACK_MAX_FRAMES, where a request per word costs too much */
    bool read_outside_copy;
    bool thread_was_killed;
    struct unwind_inputs *inputs;
    uint64_t input_registers; /* a bit for each that is among them */
    struct range window;      /* the part of the stack that `window_bytes` holds */
    const uint8_t *window_bytes;
    uint8_t buffer[ACCESSORS_WINDOW_BYTES];
};

void accessors_open(struct accessors *accessors, struct address_space *space);
void accessors_close(struct accessors *accessors);

/* These enclose one walk, which fills in `inputs`. */
void accessors_begin(struct accessors *accessors, const struct unwind_request *request,
                     struct unwind_inputs *inputs);
void accessors_end(struct accessors *accessors);

/* Call this before each step, with the module that the frame's pc is in, or NULL. */
void accessors_enter_frame(struct accessors *accessors, const struct module *module);

MUST_CHECK bool accessors_read_word(struct accessors *accessors, uint64_t address, uint64_t *value);
MUST_CHECK bool accessors_read_register(struct accessors *accessors, int number, uint64_t *value);

/* Changes what the next cursor starts with, and nothing in the process. */
void accessors_set_register(struct accessors *accessors, int number, uint64_t value);
