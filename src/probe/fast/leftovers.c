#include "probe/fast/leftovers.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "probe/fast/slots.h"
#include "probe/slack.h"
#include "procfs/memory.h"
#include "ptrace/poke.h"
#include "ptrace/resume_points.h"

static void restore(pid_t tid, uint64_t address, const void *original, size_t size)
{
    if (memory_poke(tid, address, original, size) == 0)
        log_debug("removed what an earlier run left at %#" PRIx64, address);
}

static void remove_jumps(const struct maps *maps, pid_t tid, const struct region *region)
{
    slot_list slots = {0};
    slots_read(region, tid, &slots);
    VEC_EACH (slot, &slots) {
        uint8_t now[CPU_JUMP_SIZE];
        const struct mapping *mapping = maps_find(maps, slot->head.entry);
        if (mapping && mapping->executable && !mapping->shared &&
            memory_read(tid, slot->head.entry, now, sizeof now) == 0 &&
            memcmp(now, slot->head.jump, sizeof now) == 0)
            restore(tid, slot->head.entry, slot->head.original, sizeof now);
    }
    VEC_FREE(&slots);
}

/* A callback of slack_offer() that erases a leftover stub. Returns -ENOSPC to continue with the
 * next module, or -EAGAIN if a thread is still in the stub. */
static int remove_stub(void *context, struct range slack)
{
    struct probe *probe = context;
    pid_t tid = tracee_stopped_tid(probe->tracee);
    uint8_t bytes[CPU_STUB_MAX_SIZE];
    size_t size = min_u64(range_size(slack), sizeof bytes);
    if (size < STUB_NAME_SIZE || memory_read(tid, slack.start, bytes, STUB_NAME_SIZE) < 0 ||
        memcmp(bytes, GATE_NAME, sizeof(uint64_t)) != 0)
        return -ENOSPC;
    if (resume_points_within(probe->tracee, probe_mappings(probe), slack))
        return -EAGAIN;
    const struct module *module = address_space_module_at(probe->space, slack.start);
    elf_file_copy(module->elf, module->file_offset + (slack.start - module->code.start), bytes,
                  size);
    restore(tid, slack.start, bytes, size);
    return -ENOSPC;
}

/* False if a thread is still in one. A stub that must be near its thread may be in any module. */
static bool remove_stubs(struct probe *probe)
{
    if (!CPU_STUB_MUST_BE_NEAR)
        return slack_offer(probe, NULL, remove_stub, probe) != -EAGAIN;
    VEC_EACH (module, address_space_modules(probe->space)) {
        if (remove_stub(probe, slack_of(probe, *module)) == -EAGAIN)
            return false;
    }
    return true;
}

bool leftovers_may_exist(const struct maps *maps)
{
    VEC_EACH (mapping, &maps->mappings) {
        if (strcmp(mapping->path, REGION_PATH) == 0)
            return true;
    }
    return false;
}

int leftovers_remove(struct probe *probe, struct failure *why)
{
    pid_t tid = tracee_stopped_tid(probe->tracee);
    VEC_EACH (mapping, &probe_mappings(probe)->mappings) {
        struct region region;
        if (region_find(tid, mapping, &region))
            remove_jumps(probe_mappings(probe), tid, &region);
    }
    if (remove_stubs(probe))
        return 0;
    return remedy(why, fail(why, EAGAIN, "a thread has yet to leave the code of a killed run"),
                  "If the process is stopped, continue it first.");
}
