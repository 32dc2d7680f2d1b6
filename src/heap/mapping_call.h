/* What a breakpoint reports of a call of mmap, munmap or mremap.
 *
 * A call is reported after it has returned, so another thread may by then have mapped the addresses
 * that it gave up, and have been reported first. Serial numbers sort that out: a call gives up only
 * what was reported before it began. */
#pragma once

#include "heap/event.h"

enum mapping_action {
    MAPPING_MAP,
    MAPPING_UNMAP,
    MAPPING_BEGIN_REMAP, /* mremap is entered; one of the next two follows */
    MAPPING_REMAP,
    MAPPING_FAILED_REMAP,
};

struct mapping_call {
    enum mapping_action action;
    uint64_t serial;
    uint64_t began;   /* the latest serial number when it was entered */
    struct range new; /* what it mapped, as requested: the end may be within a page */
    struct range old; /* what it unmapped or moved, likewise */
    int flags;        /* MAP_* or MREMAP_* */
    uint64_t time;    /* when the tracer received the event */

    /* The rest is of a call that mapped something. Under a flood only some have their stacks. */
    uint32_t stratum; /* the same for calls of like size from one address and stack pointer */
    uint32_t
        weight; /* how many calls of the stratum the stack stands for; 0 if it is only a leaf */
    struct stack_trace stack;
    const char *thread; /* as in struct allocation */
    bool is_nested;     /* a hooked allocating function is on its stack */
};
