/* The slots of a gate: a header, a thunk and a detour for each hook. A slot is never changed once
 * it is written, since a thread may be running it at any later time. */
#pragma once

#include "probe/fast/region.h"

struct slot {
    uint64_t address;
    size_t area;
    struct gate_hook head;
};

typedef VEC(struct slot) slot_list;

/* Appends the region's finished slots. */
void slots_read(const struct region *region, pid_t tid, slot_list *slots);

/* Gives the hook a slot in one area: an identical old one, or a new one. Fails with -ERANGE if the
 * area is too far away or full. */
MUST_CHECK int slots_place(slot_list *slots, const struct region *region, size_t area,
                           const struct image *image, const struct tracee *tracee,
                           struct hook *hook, struct failure *why);
