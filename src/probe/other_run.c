#include "probe/other_run.h"

#include <errno.h>
#include <linux/futex.h>

#include "probe/fast/region.h"
#include "procfs/memory.h"

/* A forked child shares its parent's `owner`, but has an epoch of 0. */
static bool is_in_use(pid_t tid, const struct region *region)
{
    uint64_t owner_at = region->start + GATE_SHARED_AT + offsetof(struct gate_shared, owner);
    uint64_t epoch_at = region->start + GATE_LOCAL_AT + offsetof(struct gate_local, epoch);
    uint32_t owner, epoch;
    return memory_read(tid, owner_at, &owner, sizeof owner) == 0 && (owner & FUTEX_TID_MASK) &&
           memory_read(tid, epoch_at, &epoch, sizeof epoch) == 0 && epoch;
}

int other_run_check(const struct probe *probe, pid_t tid, struct failure *why)
{
    VEC_EACH (mapping, &probe_mappings(probe)->mappings) {
        struct region region;
        if (region_find(tid, mapping, &region) && is_in_use(tid, &region))
            return remedy(why, fail(why, EBUSY, "another run is profiling it, with --hands-off"),
                          "End that cmemprof-attach first.");
    }
    return 0;
}
