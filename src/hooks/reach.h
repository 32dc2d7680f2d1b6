/* Shows from its machine code whether the work of a function that is not hooked is seen anyway, in
 * a hooked function that it calls. */
#pragma once

#include "hooks/hook.h"
#include "target/address_space.h"

enum reach {
    REACH_SHOWN,
    REACH_NOT_SHOWN,
    REACH_UNDECIDED, /* it calls a function that no module defines yet */
};

/* An allocating function must pass through an allocating hook on every path that returns a block. A
 * path that throws, or returns a constant such as NULL, has failed, and need not. A freeing
 * function must pass through a freeing hook on some path. `hooks` is all the hooks of the address
 * space. */
enum reach reach_hook(const struct address_space *space, const hook_list *hooks, uint64_t function,
                      bool allocates);
