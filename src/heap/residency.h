/* Which of a process's new memory was resident at one moment. It never changes, and may be shared.
 */
#pragma once

#include <stdatomic.h>

#include "base/range_list.h"
#include "heap/event.h"
#include "output/estimate.h"
#include "output/growth_causes.h"

/* The resident bytes of the mappings from one stack, or of those with one name. */
struct resident_mapping {
    enum growth_cause cause;
    struct estimate bytes;
    struct stack_trace stack; /* it owns the frames */
    const char *thread;       /* the table of mappings owns it */
    char *name; /* in place of a stack, such as "[older mapping anonymous]"; or NULL */
};

typedef VEC(struct resident_mapping) resident_mapping_list;

struct residency {
    atomic_int owners;
    range_list occupied; /* the pages in RAM or swap, at least those of the sampled blocks */
    resident_mapping_list mappings;
    bool is_incomplete; /* some mappings may be missing */
};

struct residency *residency_create(void);

/* For both, `residency` may be NULL. */
struct residency *residency_share(struct residency *residency);
void residency_release(struct residency *residency);
