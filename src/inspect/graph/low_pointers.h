/* The heap of a program that is not position-independent starts at an address of 32 bits or less.
 * There, ordinary numbers and the last letters of strings look like pointers. */
#pragma once

#include "inspect/graph/pointer_scan.h"
#include "inspect/kinds.h"

enum likeness {
    LIKE_A_POINTER,
    LIKE_EITHER,
    LIKE_A_NUMBER,
};

/* `block` is the address of the block that the value points into. */
static inline enum likeness low_pointer_likeness(struct found_pointer pointer, uint64_t block)
{
    uint64_t value = pointer.value;
    if (value > UINT32_MAX || pointer.at % sizeof value == 0)
        return LIKE_A_POINTER;
    if (value != block)
        return LIKE_A_NUMBER;
    size_t zeros = (size_t)__builtin_ctzll(value) / 8;
    bool is_int_read_early = zeros && (pointer.at + zeros) % sizeof(int) <= (zeros > 1);
    bool is_text = !(value >> 8 * kinds_text_length(&value, sizeof(uint32_t)));
    return is_int_read_early || is_text ? LIKE_EITHER : LIKE_A_POINTER;
}
