/* Reading and moving machine code. */
#pragma once

#include "base/failure.h"
#include "base/vec.h"
#include "cpu.h"

/* Some bytes of a process, and where they are. */
struct code {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

#define DETOUR_MAX_BYTES 96
#define DETOUR_MAX_POINTS 12

/* The first instructions of a function, rewritten to run elsewhere and then jump back. */
struct detour {
    uint64_t entry;   /* of the function */
    size_t displaced; /* how many of its bytes the detour stands for */
    uint64_t address; /* of the detour */
    uint8_t bytes[DETOUR_MAX_BYTES];
    size_t size;

    /* Every instruction of the detour, each with the place in the original code where a thread
     * with the same registers would do the same. */
    struct detour_point {
        uint64_t moved, original;
    } points[DETOUR_MAX_POINTS];
    size_t point_count;
};

/* Relocates whole instructions that cover at least `length` bytes of a function, to `address`.
 * `function` may run on past the function's end: after an instruction that never falls through,
 * alignment padding counts as room, and nothing else does. A jump into the displaced bytes is
 * refused if it lies within `function`; the caller must look for those further on.
 *
 * Fails with -ERANGE if an operand is out of reach from `address`, and with -ENOTSUP for what
 * cannot be moved, such as a call. The cause reads well after "cannot hook NAME: ". */
MUST_CHECK int detour_build(struct code function, size_t length, uint64_t address,
                            struct detour *detour, struct failure *why);

/* For a pc in the detour: the same place in the original code. */
bool detour_to_original(const struct detour *detour, uint64_t pc, uint64_t *original);

/* For a pc in the displaced bytes, past the entry: the same place in the detour. */
bool detour_from_original(const struct detour *detour, uint64_t pc, uint64_t *moved);

enum branch_kind {
    BRANCH_DIRECT,  /* `target` is where it goes */
    BRANCH_POINTER, /* `target` is the address of a pointer to where it goes */
    BRANCH_UNKNOWN, /* computed at run time */
};

struct branch {
    uint64_t address, target;
    enum branch_kind kind;
    bool is_call;
};

typedef VEC(struct branch) branch_list;

/* Appends every jump and call of a function. Returns false if some bytes could not be decoded. */
bool code_find_branches(struct code function, branch_list *branches);

/* Whether the code does nothing but jump, as a PLT entry or a bare forwarder does. */
bool code_only_jumps(struct code function, struct branch *jump);

/* Whether these bytes, which end at a return address, are where a new thread comes out of the clone
 * system call and calls its first function. */
#define THREAD_START_BYTES 32
bool code_starts_thread(struct code before_return);
