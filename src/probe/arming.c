/* Putting breakpoints in, and taking them out. Every step leaves code that runs correctly. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/expectations.h"
#include "probe/fast/leftovers.h"
#include "procfs/memory.h"
#include "ptrace/resume_points.h"

/* The most that a detour can stand for: a breakpoint, and an instruction that straddles its end. */
#define ENTRY_BYTES 20

#define RETRY_PAUSE (10 * MILLISECOND)

/* The code was analyzed in the file, which holds only if the process runs those bytes. */
static int check_unchanged(pid_t tid, const struct hook *hook, struct failure *why)
{
    struct code code = module_code(hook->module, hook->code.start,
                                   min_u64(ENTRY_BYTES, hook->code.end - hook->code.start));
    uint8_t running[ENTRY_BYTES];
    int result = memory_read(tid, code.address, running, code.size);
    if (result == -ESRCH)
        return fail(why, ESRCH, "it has ended");
    if (result == 0 && code.bytes && memcmp(running, code.bytes, code.size) == 0)
        return 0;
    return remedy(why, fail(why, ENOTSUP, "its code in memory is not that of the file"),
                  "Remove any uprobe or other patch on that function first.");
}

int probe_rehearse(const struct probe *probe, const struct hook *hook, pid_t tid,
                   struct failure *why)
{
    int result = probe->has_old_gate && !probe->prepared ? 0 : check_unchanged(tid, hook, why);
    return result < 0 ? result : probe->setup->kind->check_hook(hook, why);
}

static int place(struct probe *probe, struct hook *hook, struct failure *why)
{
    int result = probe_rehearse(probe, hook, tracee_live_tid(probe->tracee), why);
    if (result == 0)
        result = probe->setup->kind->place(probe, hook, why);
    if (result == 0) {
        hook->state = HOOK_PLACED;
        return 0;
    }
    failure_wrap(why, result, "cannot hook %s in %s", hook->signature->name, hook->module->path);
    if (result != -ENOTSUP || (hook->signature->essential && !hook->leads_to_hook))
        return result;
    hook->state = HOOK_SKIPPED;
    /* Without the loader's hook, as under musl, a new library is noticed when a stack has it. */
    if (hook->leads_to_hook || hook->spec.role == ROLE_LOADER)
        log_debug("%s", why->cause);
    else
        warnings_add(probe->setup->warnings, "%s; its calls may not be seen", why->cause);
    return 0;
}

static uint64_t into_detour(void *context, uint64_t pc)
{
    const struct probe *probe = context;
    VEC_EACH (hook, &probe->hooks) {
        uint64_t moved;
        if (hook->state == HOOK_PLACED && detour_from_original(&hook->detour, pc, &moved))
            return moved;
    }
    return pc;
}

static int set_breakpoint(struct probe *probe, struct hook *hook, struct failure *why)
{
    hook->state = HOOK_ARMED;
    log_debug("hooked %s at %#" PRIx64 " in %s%s", hook->signature->name, hook->code.start,
              hook->module->path, hook->spec.tail_calls ? " (may tail-call)" : "");
    return patch_apply(&probe->patches, probe->tracee, hook->code.start, hook->breakpoint,
                       hook->breakpoint_size, why);
}

static int prepare(struct probe *probe, struct failure *why)
{
    int result = leftovers_remove(probe, why);
    if (result == 0)
        result = probe->setup->kind->prepare(probe, why);
    probe->prepared = result == 0;
    if (result != -EAGAIN)
        return result;
    if (probe->retries++ == PROBE_MOST_RETRIES)
        return -EBUSY;
    probe->retry_at = clock_now() + RETRY_PAUSE;
    return result;
}

int probe_arm(struct probe *probe, struct failure *why)
{
    probe_survey_again(probe);
    int result = expectations_check_traceable(probe, why);
    if (result < 0 || !probe_wants_hold(probe))
        return result;
    result = probe->prepared ? 0 : prepare(probe, why);
    VEC_EACH (hook, &probe->hooks) {
        if (result == 0 && hook->state == HOOK_WANTED)
            result = place(probe, hook, why);
    }
    if (result == 0)
        resume_points_visit(probe->tracee, into_detour, probe);
    VEC_EACH (hook, &probe->hooks) {
        if (result == 0 && hook->state == HOOK_PLACED)
            result = set_breakpoint(probe, hook, why);
    }
    return result;
}

int probe_disarm(struct probe *probe, struct failure *why)
{
    if (probe->prepared)
        probe_poll(probe);
    probe->heap = NULL;
    probe->setup->kind->disarm(probe);
    return patch_undo(&probe->patches, probe->tracee, 0, why);
}
