/* Which functions of a process to hook, and how they relate. */
#pragma once

#include "arch/code.h"
#include "hooks/signatures.h"
#include "target/address_space.h"

enum hook_state {
    HOOK_WANTED,
    HOOK_PLACED, /* all is ready but the breakpoint */
    HOOK_ARMED,
    HOOK_SKIPPED, /* it forwards to another hook, or was refused */
};

struct hook {
    const struct signature *signature;
    const struct module *module;
    const char *allocator; /* that the module is known to hold, or NULL */
    struct range code;     /* in the process */
    enum hook_state state;
    struct call_spec spec;
    uint64_t stand_in;  /* for one that throws; or 0 */
    bool leads_to_hook; /* it calls or jumps to another, which sees its calls if it is left out */
    size_t room;        /* how many bytes come before the first that it jumps to itself */

    /* Once placed. */
    struct detour detour;
    struct range thunk; /* any code of ours that runs before the detour */
    uint8_t breakpoint[8];
    size_t breakpoint_size;
};

typedef VEC(struct hook) hook_list;

/* Appends the module's functions, in the state HOOK_WANTED. False if it is a sanitizer's runtime.
 */
bool hooks_find(const struct module *module, struct signatures signatures, hook_list *hooks);

/* Reads the code of a wanted hook, to learn how it relates to the others. */
void hook_analyze(struct hook *hook, const hook_list *hooks, const struct loaded *loaded,
                  pid_t tid);

/* Enough of the file from its entry on to build a detour. */
struct code hook_entry_code(const struct hook *hook);

const struct hook *hooks_at(const hook_list *hooks, uint64_t entry);

/* The file's bytes from an address in the process, at most `size` of them; maybe none. */
struct code module_code(const struct module *module, uint64_t address, size_t size);

/* The function that holds an address, by its unwind information; or an empty range. */
struct range module_function_at(const struct module *module, uint64_t address);
