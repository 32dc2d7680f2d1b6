/* The allocator calls of a process that no hook sees. While there is such a gap, no figure of the
 * process is exact. */
#pragma once

#include "base/warnings.h"
#include "hooks/hook.h"
#include "target/address_space.h"

/* A function that allocates or frees, and is not hooked. */
struct unhooked {
    const char *name; /* valid while the module is loaded */
    const struct module *module;
    uint64_t entry;
    bool allocates;
    const char *freed_by[2]; /* the functions to name with --free; each may be NULL */
};

typedef VEC(struct unhooked) unhooked_list;

/* Adds a warning for each module that has some of these functions whose work no hook sees. Leaves
 * in the list only those that cannot be judged until more modules are loaded. Returns whether
 * any of those warned of may free a block. */
bool gaps_find(unhooked_list *unhooked, const hook_list *hooks, const struct address_space *space,
               struct warnings *gaps);

/* Whether the calls of a hook that cannot be placed are seen anyway, in other hooks. */
bool gaps_hook_is_covered(const struct hook *hook, const hook_list *hooks,
                          const struct address_space *space);

/* Whether a call of the hooked function may free a block. `hook` may be NULL, if it is unknown. */
bool gaps_hook_may_free(const struct hook *hook);

/* Adds a warning for a hook that cannot be placed, and is not covered. */
void gaps_add_unplaced(struct warnings *gaps, const struct failure *why);
void gaps_add_unplaced_mapping(struct warnings *gaps, const struct failure *why);

/* Adds a warning for a call whose effect on the heap is unknown: one of ROLE_OPAQUE, or one of
 * ROLE_FREE_HEAP that no gate saw. `hook` is NULL if its module has been unloaded since. */
void gaps_add_call(struct warnings *gaps, const struct hook *hook);
