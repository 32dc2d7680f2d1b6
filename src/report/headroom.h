/* How much of the memory that is left the profiler may take. It often shares a limit with its
 * target, which may still be growing. Sizes are in bytes. */
#pragma once

#include "procfs/memory_usage.h"
#include "report/recording.h"

struct headroom {
    struct memory_room room;
    uint64_t profile_cost; /* to build and encode the profile, without DWARF; an estimate */
    bool any_runs;         /* some process has not been seen to end */
};

struct headroom headroom_measure(const struct recording *recording);

bool headroom_fits_profile(const struct headroom *headroom);

enum dwarf_use {
    DWARF_URGENT,    /* for the first output of an early dump */
    DWARF_MEANWHILE, /* for any other output before the end */
    DWARF_BRIEF,     /* for the first version of the last profile */
    DWARF_LAST,      /* for the last profile, once a first version is safe */
};

/* How much memory DWARF may take. */
uint64_t headroom_for_dwarf(const struct headroom *headroom, enum dwarf_use use);
