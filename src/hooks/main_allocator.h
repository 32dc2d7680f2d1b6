/* Which allocator a process uses, to judge by its symbols. Any other one goes before the C
 * library's, which a process has even if it never calls it. */
#pragma once

#include "hooks/hook.h"
#include "target/module_store.h"

/* The name of a malloc that is none of those in allocators.h. */
#define OWN_MALLOC "a malloc of its own"

/* Each gives a static string, or NULL if no symbol tells. */

/* It makes a pass over each module's symbols. */
const char *main_allocator_of_modules(const module_list *modules);

/* It is quick, but needs the hooks of malloc's family. */
const char *main_allocator_of_hooks(const hook_list *hooks);
