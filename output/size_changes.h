/* How many blocks of each size an allocator had in use, when profiling began and when it ended. */
#pragma once

#include "base/vec.h"

struct size_change {
    uint64_t size; /* usable, so at least what was requested */
    uint64_t at_start, at_end;
};

/* In order of size. It is empty unless the heap was walked both times. `at_end` has room for
 * the blocks that a walk of a changing heap has missed. */
typedef VEC(struct size_change) size_changes;
