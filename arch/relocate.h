/* Writes the instructions of a detour. Each CPU has a relocate.c for it. What that adds clobbers no
 * register, flag or stack word. */
#pragma once

#include "arch/instruction.h"

struct writer {
    struct detour *detour;
    bool overflowed;
};

/* Appends what does the work of a displaced instruction. Fails as detour_build() does. */
MUST_CHECK int relocate_instruction(struct writer *writer, const struct instruction *instruction,
                                    struct failure *why);

/* Appends the jump to the rest of the function. False if that is out of reach. */
bool relocate_jump_back(struct writer *writer, uint64_t rest);

static inline uint64_t writer_address(const struct writer *writer)
{
    return writer->detour->address + writer->detour->size;
}

/* Appends one instruction. `original` is its equivalent address in the original code. */
static inline void writer_emit(struct writer *writer, uint64_t original, const void *bytes,
                               size_t size)
{
    struct detour *detour = writer->detour;
    if (detour->point_count == DETOUR_MAX_POINTS || size > DETOUR_MAX_BYTES - detour->size) {
        writer->overflowed = true;
        return;
    }
    detour->points[detour->point_count++] = (struct detour_point){writer_address(writer), original};
    memcpy(detour->bytes + detour->size, bytes, size);
    detour->size += size;
}
