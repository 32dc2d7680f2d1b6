#include "probe/probe.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "trace/memory.h"
#include "trace/resume_points.h"

/* The most that a detour can stand for: a breakpoint, and an instruction that straddles its end. */
#define ENTRY_BYTES 16

static uint64_t to_original(void *context, uint64_t pc)
{
    const struct probe *probe = context;
    VEC_EACH (hook, &probe->hooks) {
        uint64_t original;
        if (hook->detour.size && detour_to_original(&hook->detour, pc, &original))
            return original;
    }
    return pc;
}

struct probe *probe_create(struct probe_setup *setup, struct heap *heap)
{
    struct probe *probe = xzalloc(1, sizeof *probe);
    probe->setup = setup;
    probe->heap = heap;
    probe->loaded.store = setup->store;
    probe->state = xzalloc(1, setup->kind->state_size);
    return probe;
}

void probe_destroy(struct probe *probe)
{
    if (!probe)
        return;
    probe->setup->kind->release(probe);
    unwinder_destroy(probe->unwinder);
    loaded_release(&probe->loaded);
    VEC_FREE(&probe->searched);
    VEC_FREE(&probe->hooks);
    VEC_FREE(&probe->patches.patches);
    free(probe->state);
    free(probe);
}

struct probe *probe_fork(const struct probe *parent)
{
    struct probe *probe = probe_create(parent->setup, NULL);
    VEC_EACH (hook, &parent->hooks)
        VEC_PUSH(&probe->hooks, *hook);
    probe->patches = patch_copy_log(&parent->patches);
    return probe;
}

static void forget_unloaded(struct probe *probe, const struct maps *maps)
{
    for (size_t i = probe->searched.count; i-- > 0;) {
        const struct module *module = probe->searched.items[i];
        if (loaded_has(&probe->loaded, module))
            continue;
        VEC_SWAP_OUT(&probe->searched, i);
        patch_forget(&probe->patches, module->code, maps);
        for (size_t j = probe->hooks.count; j-- > 0;) {
            const struct hook *hook = &probe->hooks.items[j];
            if (hook->module == module && !patch_exists(&probe->patches, hook->code.start))
                VEC_SWAP_OUT(&probe->hooks, j);
        }
    }
}

static bool was_searched(const struct probe *probe, const struct module *module)
{
    VEC_EACH (searched, &probe->searched) {
        if (*searched == module)
            return true;
    }
    return false;
}

void probe_survey(struct probe *probe, pid_t tid, const struct maps *maps)
{
    uint64_t generation = probe->loaded.generation;
    loaded_update(&probe->loaded, tid, maps);
    if (generation == probe->loaded.generation)
        return;
    probe->loader_base = procfs_auxv(tid, AT_BASE);
    forget_unloaded(probe, maps);

    size_t known = probe->hooks.count;
    VEC_EACH (module, &probe->loaded.modules) {
        if (!was_searched(probe, *module))
            hooks_find(*VEC_PUSH(&probe->searched, *module), &probe->hooks);
    }
    for (size_t i = known; i < probe->hooks.count; i++)
        hook_analyze(&probe->hooks.items[i], &probe->hooks, &probe->loaded, tid);
}

static void survey_again(struct probe *probe)
{
    probe_survey(probe, tracee_live_tid(probe->tracee), tracee_maps(probe->tracee));
}

void probe_on_loader(struct probe *probe)
{
    if (!probe->heap)
        return;
    survey_again(probe);
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state == HOOK_WANTED && probe->tracee->mode == TRACEE_RUNS)
            tracee_hold(probe->tracee);
    }
}

bool probe_has_allocator(const struct probe *probe)
{
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state != HOOK_SKIPPED && signature_allocates(hook->signature))
            return true;
    }
    return false;
}

/* The code was analyzed in the file, which holds only if the process runs those bytes. */
static int check_unchanged(const struct probe *probe, const struct hook *hook, struct failure *why)
{
    struct code code = module_code(hook->module, hook->code.start,
                                   min_u64(ENTRY_BYTES, hook->code.end - hook->code.start));
    uint8_t running[ENTRY_BYTES];
    int result = memory_read(tracee_live_tid(probe->tracee), code.address, running, code.size);
    if (result == -ESRCH)
        return fail(why, ESRCH, "it has ended");
    if (result == 0 && code.bytes && memcmp(running, code.bytes, code.size) == 0)
        return 0;
    return remedy(why, fail(why, ENOTSUP, "its code in memory is not that of the file"),
                  "Remove any uprobe or other patch on that function first.");
}

static int arm_hook(struct probe *probe, struct hook *hook, struct failure *why)
{
    const struct signature *signature = hook->signature;
    int result = check_unchanged(probe, hook, why);
    if (result == 0)
        result = probe->setup->kind->arm(probe, hook, why);
    if (result == 0) {
        hook->state = HOOK_ARMED;
        log_debug("hooked %s at %#" PRIx64 " in %s%s", signature->name, hook->code.start,
                  hook->module->path, hook->tail_calls ? " (may tail-call)" : "");
        return 0;
    }
    failure_wrap(why, result, "cannot hook %s in %s", signature->name, hook->module->path);
    if (result != -ENOTSUP || signature->essential)
        return result;
    hook->state = HOOK_SKIPPED;
    notes_add(probe->setup->notes, "%s; its calls are not seen", why->cause);
    return 0;
}

int probe_arm(struct probe *probe, struct failure *why)
{
    survey_again(probe);
    VEC_EACH (hook, &probe->hooks) {
        int result = hook->state == HOOK_WANTED ? arm_hook(probe, hook, why) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

int probe_disarm(struct probe *probe, struct failure *why)
{
    probe->setup->kind->disarm(probe);
    if (probe->patches.patches.count)
        resume_points_visit(probe->tracee, to_original, probe);
    return patch_undo(&probe->patches, probe->tracee, 0, why);
}

static bool is_nested(const struct probe *probe, const struct stack *stack)
{
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state != HOOK_ARMED || !signature_allocates(hook->signature))
            continue;
        for (size_t i = 0; i < stack->uninterrupted; i++) {
            if (range_has(hook->code, stack->frames[i].address))
                return true;
        }
    }
    return false;
}

const struct stack *probe_unwind(struct probe *probe, pid_t tid,
                                 const struct frame_registers *registers)
{
    struct stack *stack = &probe->stack;
    if (!probe->unwinder)
        probe->unwinder = unwinder_create(&probe->loaded, to_original, probe);
    unwinder_walk(probe->unwinder, tid, registers, stack);

    /* Code can be mapped without the loader. */
    if (stack->left_known_code && clock_now() >= probe->next_look) {
        probe_on_loader(probe);
        probe->next_look = clock_now() + 250 * MILLISECOND;
        unwinder_walk(probe->unwinder, tid, registers, stack);
    }
    return is_nested(probe, stack) ? NULL : stack;
}
