/* Builds a detour of the displaced instructions, and translates a pc between the two. */
#include <errno.h>
#include <inttypes.h>

#include "arch/displaced.h"
#include "arch/relocate.h"

int detour_build(struct code function, size_t length, uint64_t address, struct detour *detour,
                 struct failure *why)
{
    struct displaced displaced;
    int result = displaced_find(function, length, &displaced, why);
    if (result < 0)
        return result;

    *detour =
        (struct detour){.entry = function.address, .displaced = displaced.size, .address = address};
    struct writer writer = {.detour = detour};
    for (size_t i = 0; i < displaced.count; i++) {
        result = relocate_instruction(&writer, &displaced.instructions[i], why);
        if (result < 0)
            return result;
    }
    if (displaced.falls_through && !relocate_jump_back(&writer, function.address + displaced.size))
        return fail(why, ERANGE, "it is out of reach from %#" PRIx64, address);
    if (writer.overflowed)
        return fail(why, ENOTSUP, "its first %zu bytes need too long a detour", length);
    return 0;
}

bool detour_to_original(const struct detour *detour, uint64_t pc, uint64_t *original)
{
    for (size_t i = 0; i < detour->point_count; i++) {
        if (detour->points[i].moved == pc) {
            *original = detour->points[i].original;
            return true;
        }
    }
    return false;
}

bool detour_from_original(const struct detour *detour, uint64_t pc, uint64_t *moved)
{
    if (pc <= detour->entry || pc >= detour->entry + detour->displaced)
        return false;
    for (size_t i = 0; i < detour->point_count; i++) {
        if (detour->points[i].original == pc) {
            *moved = detour->points[i].moved;
            return true;
        }
    }
    return false;
}
