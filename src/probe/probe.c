#include "probe/probe.h"

#include <elf.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/fast/leftovers.h"
#include "procfs/process.h"

uint64_t probe_original_pc(void *context, uint64_t pc)
{
    const struct probe *probe = context;
    VEC_EACH (hook, &probe->hooks) {
        uint64_t original;
        if (range_has(hook->thunk, pc))
            return hook->code.start;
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
    probe->retry_at = NEVER;
    probe->state = xzalloc_aligned(_Alignof(struct throttle), setup->kind->state_size);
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
    VEC_EACH (module, &parent->loaded.modules)
        VEC_PUSH(&probe->loaded.modules, *module);
    VEC_EACH (module, &parent->searched)
        VEC_PUSH(&probe->searched, *module);
    probe->loaded.has_go = parent->loaded.has_go;
    probe->loader_base = parent->loader_base;
    probe->entry = parent->entry;
    probe->patches = patch_copy_log(&parent->patches);
    probe->is_inherited = true;
    return probe;
}

void probe_adopt(struct probe *probe, struct heap *heap)
{
    probe->heap = heap;
    probe->is_inherited = false;
    VEC_EACH (hook, &probe->hooks) {
        hook->state = hook->state == HOOK_SKIPPED ? HOOK_SKIPPED : HOOK_WANTED;
        hook->detour.size = 0;
        hook->thunk = (struct range){0};
    }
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
    probe->entry = procfs_auxv(tid, AT_ENTRY);
    probe->has_old_gate = leftovers_may_exist(maps);
    forget_unloaded(probe, maps);

    size_t known = probe->hooks.count;
    VEC_EACH (module, &probe->loaded.modules) {
        if (!was_searched(probe, *module))
            probe->is_sanitized |= !hooks_find(*VEC_PUSH(&probe->searched, *module),
                                               probe->setup->signatures, &probe->hooks);
    }
    for (size_t i = known; i < probe->hooks.count; i++)
        hook_analyze(&probe->hooks.items[i], &probe->hooks, &probe->loaded, tid);
}

void probe_survey_again(struct probe *probe)
{
    probe_survey(probe, tracee_live_tid(probe->tracee), tracee_maps(probe->tracee));
}

bool probe_wants_hold(const struct probe *probe)
{
    if (probe->is_sanitized)
        return true;
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state == HOOK_WANTED)
            return true;
    }
    return false;
}

void probe_on_loader(struct probe *probe)
{
    if (!probe->heap)
        return;
    probe_survey_again(probe);
    if (probe_wants_hold(probe) && probe->tracee->mode == TRACEE_RUNS)
        tracee_hold(probe->tracee);
}

bool probe_has_allocator(const struct probe *probe)
{
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state != HOOK_SKIPPED && call_spec_allocates(&hook->spec))
            return true;
    }
    return false;
}

static void thin(struct probe *probe)
{
    struct map dropped = MAP_OF(bool);
    heap_thin(probe->heap, PROBE_MOST_LIVE, &probe->setup->random, &dropped);
    if (dropped.count) {
        probe->setup->kind->forget(probe, &dropped);
        log_debug("thinned the live samples by %zu", dropped.count);
    }
    map_clear(&dropped);
}

uint64_t probe_poll(struct probe *probe)
{
    if (!probe->heap)
        return NEVER;
    if (!probe->prepared) {
        if (clock_now() >= probe->retry_at) {
            probe->retry_at = NEVER;
            tracee_hold(probe->tracee);
        }
        return probe->retry_at;
    }
    bool busy = probe->setup->kind->poll(probe, tracee_live_tid(probe->tracee));
    if (probe->setup->rate == RATE_AUTO)
        thin(probe);
    uint64_t due = rate_control_tick(&probe->pace, clock_now(), heap_rates(probe->heap));
    return busy ? 0 : due;
}
