/* A hook: one function of a process whose calls we intercept. */
#pragma once

#include "arch/code.h"
#include "hooks/signatures.h"
#include "symbols/module.h"

enum hook_state {
    HOOK_WANTED,
    HOOK_PLACED,  /* its detour is in the process, but not yet its breakpoint */
    HOOK_ARMED,   /* the breakpoint is at the function's entry */
    HOOK_SKIPPED, /* the function only forwards to another hook, or cannot be hooked */
};

struct hook {
    const struct signature *signature;
    const struct module *module;
    const char *allocator; /* the name of the allocator in that module, or NULL if unknown */
    struct range code;     /* the function, in the process */
    enum hook_state state;
    struct call_spec spec;
    /* For a function that may throw, the malloc to call in its place. For ROLE_FREE_HEAP, the
     * function that lists a heap's memory. Or 0. */
    uint64_t stand_in;
    bool leads_to_hook;     /* it calls or jumps to another hook, so a profile can do without it */
    size_t patchable_bytes; /* entry bytes before the first target of a jump within it */

    /* The fields below are set when the hook is placed. */
    struct detour detour; /* its `entry` is where the breakpoint goes */
    struct range thunk;   /* any code of ours that runs before the detour */
    uint8_t breakpoint[8];
    size_t breakpoint_size;
};

typedef VEC(struct hook) hook_list;

/* The function's first bytes, from its file, which a breakpoint of `length` bytes displaces. Fails
 * as detour_build() does if no detour can be built of them. */
MUST_CHECK int hook_displaced_code(const struct hook *hook, size_t length, struct code *code,
                                   struct failure *why);

/* Enough of the function's first bytes, from its file, to build a detour. They start after its
 * landing pad. */
struct code hook_entry_code(const struct hook *hook);

/* The instruction of that landing pad, or 0. */
uint32_t hook_landing_pad(const struct hook *hook);

/* Fails with -ENOTSUP if a jump within the function leads into the displaced bytes. */
MUST_CHECK int hook_check_jumps(const struct hook *hook, struct code displaced,
                                struct failure *why);

/* The hook of the function that starts at `entry`, or NULL. */
const struct hook *hooks_at(const hook_list *hooks, uint64_t entry);

/* The placed hook whose breakpoint starts at `address`, or NULL. */
const struct hook *hooks_with_breakpoint_at(const hook_list *hooks, uint64_t address);

/* These two are callbacks, whose context is a hook_list. Each returns any other pc as it is. */

/* Maps a pc in a thunk or a detour to the same point in the original code. */
uint64_t hooks_original_pc(void *hooks, uint64_t pc);

/* Maps a pc in the bytes that a placed hook will overwrite to the same point in its detour. */
uint64_t hooks_detour_pc(void *hooks, uint64_t pc);
