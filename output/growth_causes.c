#include "output/growth_causes.h"

const char *growth_cause_name(enum growth_cause cause)
{
    static const char *const NAMES[CAUSE_COUNT] = {
        [CAUSE_BLOCKS] = "blocks",
        [CAUSE_MAPPINGS] = "mappings",
        [CAUSE_THREAD_STACKS] = "thread_stacks",
        [CAUSE_ALLOCATOR] = "allocator",
        [CAUSE_OLDER_MAPPINGS] = "older_mappings",
        [CAUSE_HUGE_PAGES] = "huge_pages",
        [CAUSE_CODE] = "code",
        [CAUSE_REST] = "rest",
    };
    return NAMES[cause];
}
