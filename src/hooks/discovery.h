/* Finds the functions to hook in one module, by their names. */
#pragma once

#include "hooks/gaps.h"

/* Appends a hook, in the state HOOK_WANTED, for each of the signatures that the module defines.
 * Unless those are the user's, appends to `unhooked` its other functions that allocate or free.
 * Returns false if the module holds a sanitizer's runtime. */
bool hooks_find(const struct module *module, struct signatures signatures, hook_list *hooks,
                unhooked_list *unhooked);
