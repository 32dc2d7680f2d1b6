/* The start of the register sets of SVE: the kernel's `struct user_sve_header`, whose header file
 * clashes with the C library's. */
#pragma once

#include <stdint.h>

#define VECTORS 32

struct sve_header {
    uint32_t size, max_size;
    uint16_t vector_size, max_vector_size, flags, reserved;
};

/* In `flags`: the Z registers follow, and not the V registers. After them come the predicates, and
 * then FFR, which is as long as a predicate. */
#define HAS_SVE_STATE 1
