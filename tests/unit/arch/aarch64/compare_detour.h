/* Compares objdump's listing of an aarch64 detour with that of the instruction it displaces. */
#pragma once

#include "tests/unit/arch/relocated.h"

/* A trap and a jump have the same. */
#define DISPLACED_LENGTHS 4

/* The address that a line refers to, if its instruction is at `pc`. */
static inline uint64_t target_of(const struct listed *line, uint64_t pc)
{
    if (objdump_is(line->text, "adrp"))
        return align_down(pc, 4096) + line->target - align_down(line->offset, 4096);
    return pc + line->target - line->offset;
}

static inline bool are_opposite(const char *a, const char *b)
{
    static const char *const PAIRS[] = {"cbz cbnz",  "tbz tbnz",  "b.eq b.ne",
                                        "b.cs b.cc", "b.mi b.pl", "b.vs b.vc",
                                        "b.hi b.ls", "b.ge b.lt", "b.gt b.le"};
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        if (objdump_is(a, PAIRS[i]) && objdump_is(b, PAIRS[i]))
            return strcmp(a, b) != 0 && strcmp(strchr(a, '\t'), strchr(b, '\t')) == 0;
    }
    return false;
}

/* `old` is the function's line in objdump's listing. Returns the next function's. */
static inline const struct listed *compare(const struct relocated *one, const struct listed *old)
{
    const struct detour *detour = &one->detour;
    const struct listed *line = old + 1;
    const struct detour_point *point = detour->points;
    EXPECT(one, old->offset == one->original_at && line->offset == one->detour_at);
    EXPECT(one, !objdump_is(old->text, OBJDUMP_CALLS) && point->original == detour->entry);
    EXPECT(one, detour->point_count * 4 == detour->size);
    for (size_t i = 0; i < detour->point_count; i++)
        EXPECT(one, point[i].moved == detour->address + 4 * i);

    uint64_t target = target_of(old, detour->entry);
    if (are_opposite(old->text, line->text)) {
        EXPECT(one, line->target == line->offset + 8);
        line++, point++;
        EXPECT(one, objdump_is(line->text, "b") && target_of(line, point->moved) == target);
        EXPECT(one, point->original == target);
    } else {
        EXPECT(one, strcmp(old->text, line->text) == 0);
        EXPECT(one, !old->is_relative || target_of(line, point->moved) == target);
    }
    line++, point++;
    if (!objdump_is(old->text, OBJDUMP_JUMPS " " OBJDUMP_RETURNS)) {
        EXPECT(one, objdump_is(line->text, "b") && point->original == detour->entry + 4);
        EXPECT(one, target_of(line, point->moved) == detour->entry + 4);
        line++;
    }
    EXPECT(one, line->offset == one->detour_at + detour->size);
    return line;
}
