/* Reads a hooked function's machine code, to learn whether it jumps or calls to other hooks. */
#pragma once

#include "hooks/hook.h"
#include "target/address_space.h"

/* Sets the hook's `patchable_bytes`, `leads_to_hook` and `spec.tail_calls`, or skips a hook that
 * other hooks can stand for. `hooks` is all the hooks of the address space. */
void hook_analyze(struct hook *hook, const hook_list *hooks, const struct address_space *space);
