/* Compares objdump's listing of an x86-64 detour with that of the bytes it displaces. */
#pragma once

#include "tests/unit/arch/relocated.h"

/* Those of a trap and of a jump. */
#define DISPLACED_LENGTHS 2, 5

static inline bool falls_through(const char *text)
{
    return !strstr(text, "jmp") && !strstr(text, "ret");
}

static inline bool is_padding(const char *text)
{
    return strstr(text, "nop") || strcmp(text, "xchg   ax,ax") == 0 || strcmp(text, "int3") == 0;
}

/* Compares one function's displaced instructions with its detour. `old` is the function's first
 * line in objdump's listing. Returns the next function's first line. */
static inline const struct listed *compare(const struct relocated *one, const struct listed *old)
{
    const struct detour *detour = &one->detour;
    uint64_t old_base = detour->entry - one->original_at,
             new_base = detour->address - one->detour_at;
    const struct listed *end = old;
    while (end->offset < one->detour_at)
        end++;
    EXPECT(one, old->offset == one->original_at && end->offset == one->detour_at);

    const struct listed *new = end;
    const struct detour_point *point = detour->points;
    bool goes_on = true;
    for (; old < end && goes_on; old++, new ++, point++) {
        EXPECT(one, strcmp(old->text, new->text) == 0 && !strstr(old->text, "call"));
        EXPECT(one, !old->is_relative || old_base + old->target == new_base + new->target);
        EXPECT(one, point->original == old_base + old->offset);
        EXPECT(one, point->moved == new_base + new->offset);
        goes_on = falls_through(old->text);
    }
    for (; old < end; old++)
        EXPECT(one, is_padding(old->text));
    if (goes_on) {
        EXPECT(one, strncmp(new->text, "jmp ", 4) == 0 && new->is_relative);
        EXPECT(one, new_base + new->target == detour->entry + detour->displaced);
        new ++;
    }
    EXPECT(one, new->offset == one->detour_at + detour->size);
    return new;
}
