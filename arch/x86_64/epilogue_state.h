/* x86-64: what arch/epilogue.h remembers of a path. */
#pragma once

#include "arch/frame_layout.h"

struct epilogue {
    struct frame_layout layout; /* its `return_address` follows the stack pointer */
    bool has_changed_fp;
};
