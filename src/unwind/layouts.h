/* The frames of code that has no CFI, such as musl's, as its machine code lays them out. Each
 * return address is analyzed once. */
#pragma once

#include "arch/frame_layout.h"
#include "base/map.h"
#include "target/address_space.h"

/* All zeros is an empty one. Clear it when the modules change. */
struct layouts {
    struct map by_address;
};

void layouts_clear(struct layouts *layouts);

/* The layout of the frame that `return_address` returns to, or NULL. It lasts until the next call.
 * `callee` is the module of the frame before that one, or NULL. */
const struct frame_layout *layouts_find(struct layouts *layouts, const struct address_space *space,
                                        uint64_t return_address, const struct module *callee);

/* Whether the address is in a module's code, just after a call. */
bool layouts_is_return_address(const struct address_space *space, uint64_t address);
