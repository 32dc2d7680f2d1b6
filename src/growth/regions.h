/* Divides a process's addresses by their use, at the start of its run and at the end. */
#pragma once

#include "growth/evidence.h"

/* The two sets of a moment do not overlap. */
struct moment_regions {
    range_list allocator, stacks;
};

struct regions {
    struct moment_regions start, end;
    range_list new;      /* mapped during the run, by calls that we saw */
    range_list mappings; /* the part of that which is in neither set of the end */
    range_list guessed;  /* older mappings that count as the allocator's for a few blocks in them */
    range_list moved;    /* mapped before the run, at other addresses */
};

struct regions regions_find(const struct evidence *evidence);
void regions_release(struct regions *regions);
