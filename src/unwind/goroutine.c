#include "unwind/goroutine.h"

#include "unwind/layouts.h"

#define WORD sizeof(uint64_t)

/* The frame holds the goroutine's descriptor, and the depth of its stack. A descriptor begins with
 * that stack's bounds. A Go function keeps its return address at its stack pointer, and its frame
 * pointer points one word lower. */
bool goroutine_find_frame_pointer(struct accessors *accessors, uint64_t sp, uint64_t *fp)
{
    uint64_t goroutine, depth, low, high, return_address;
    if (!accessors_read_word(accessors, sp, &goroutine) || !goroutine ||
        !accessors_read_word(accessors, sp + WORD, &depth) ||
        !accessors_read_word(accessors, goroutine, &low) ||
        !accessors_read_word(accessors, goroutine + WORD, &high) || low >= high ||
        depth >= high - low || !accessors_read_word(accessors, high - depth, &return_address) ||
        !layouts_is_return_address(accessors->space, return_address))
        return false;
    *fp = high - depth - WORD;
    return true;
}
