/* Decoding and relocating machine code. */
#pragma once

#include "base/failure.h"
#include "base/vec.h"
#include "code_traits.h"
#include "cpu.h"

/* A run of a process's code: its address there, and our copy of the bytes. */
struct code {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* How many bytes at a function's entry a breakpoint must leave in place, because indirect branches
 * may land only on them. */
size_t code_landing_pad(struct code function);

#define DETOUR_MAX_BYTES 96
#define DETOUR_MAX_POINTS 12

/* A trampoline: the first instructions of a function, relocated to run elsewhere and then jump back
 * to the rest of it. */
struct detour {
    uint64_t entry;   /* of the function */
    size_t displaced; /* how many of the function's bytes the detour replaces */
    uint64_t address; /* of the detour */
    uint8_t bytes[DETOUR_MAX_BYTES];
    size_t size;

    /* The address of each instruction of the detour, paired with the equivalent address in the
     * original code. A thread's pc can be moved between the two with no other register changed. */
    struct detour_point {
        uint64_t moved, original;
    } points[DETOUR_MAX_POINTS];
    size_t point_count;
};

/* Relocates to `address` the whole instructions that cover a function's first `length` bytes.
 * `function` may extend past the function's end: after an instruction that never falls through,
 * only alignment padding may make up the length. If a branch within `function` leads into the
 * displaced bytes, the function is refused; the caller must check for branches from elsewhere.
 * `function` starts after its code_landing_pad().
 *
 * Fails with -ERANGE if a pc-relative operand is out of reach from `address`, and with -ENOTSUP for
 * code that cannot be relocated, such as a call. The failure's cause is worded to follow "cannot
 * hook NAME: ". */
MUST_CHECK int detour_build(struct code function, size_t length, uint64_t address,
                            struct detour *detour, struct failure *why);

/* Translates a pc in the detour to the original code. False unless an instruction starts there. */
bool detour_to_original(const struct detour *detour, uint64_t pc, uint64_t *original);

/* Translates a pc in the displaced bytes to the detour. False at the function's entry, and where no
 * instruction starts. */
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
    bool is_absolute; /* `target` is the same wherever the code is loaded */
};

typedef VEC(struct branch) branch_list;

/* Appends every jump and call of a function. Returns false if some bytes could not be decoded. */
bool code_find_branches(struct code function, branch_list *branches);

/* Whether the code does nothing but jump, as a PLT entry or a bare forwarder does. Those take up to
 * STUB_MAX_BYTES. */
bool code_only_jumps(struct code function, struct branch *jump);

/* Whether a whole function is no more than a return. */
bool code_only_returns(struct code function);

/* Whether the code before a return address is the C library's clone wrapper, where a new thread
 * leaves the system call and calls its start function. Takes the THREAD_START_BYTES before it. */
bool code_starts_thread(struct code before_return);
