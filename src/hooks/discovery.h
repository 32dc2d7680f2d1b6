/* Finds the functions to hook in one module, by their names. */
#pragma once

#include "hooks/hook.h"

/* Appends a hook, in the state HOOK_WANTED, for each of the signatures that the module defines.
 * Returns false if the module holds a sanitizer's runtime. */
bool hooks_find(const struct module *module, struct signatures signatures, hook_list *hooks);
