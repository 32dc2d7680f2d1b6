#include "probe/probe.h"

#include <elf.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/fast/remnants.h"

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
    probe->entry = procfs_auxv(tid, AT_ENTRY);
    probe->has_old_gate = remnants_may_exist(maps);
    forget_unloaded(probe, maps);

    size_t known = probe->hooks.count;
    VEC_EACH (module, &probe->loaded.modules) {
        if (!was_searched(probe, *module))
            hooks_find(*VEC_PUSH(&probe->searched, *module), probe->setup->signatures,
                       &probe->hooks);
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
        if (hook->state != HOOK_SKIPPED && meaning_allocates(&hook->meaning))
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
    uint64_t due = pace_tick(&probe->pace, clock_now(), probe->setup->rates);
    return busy ? 0 : due;
}

static bool is_ours(const struct probe *probe, struct frame frame)
{
    return frame.module && frame.module == probe->loaded.gate;
}

static bool is_nested(const struct probe *probe, const struct stack *stack)
{
    for (size_t i = 0; i < stack->uninterrupted; i++) {
        if (is_ours(probe, stack->frames[i]))
            return true;
    }
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state != HOOK_ARMED || !meaning_allocates(&hook->meaning))
            continue;
        for (size_t i = 0; i < stack->uninterrupted; i++) {
            if (range_has(hook->code, stack->frames[i].address))
                return true;
        }
    }
    return false;
}

/* A signal handler may have interrupted the gate. */
static void drop_our_frames(const struct probe *probe, struct stack *stack)
{
    size_t kept = stack->uninterrupted;
    for (size_t i = kept; i < stack->depth; i++) {
        if (!is_ours(probe, stack->frames[i]))
            stack->frames[kept++] = stack->frames[i];
    }
    stack->depth = kept;
}

const struct stack *probe_unwind(struct probe *probe, const struct capture *capture)
{
    struct stack *stack = &probe->stack;
    if (!probe->unwinder)
        probe->unwinder = unwinder_create(&probe->loaded, probe_original_pc, probe);
    unwinder_walk(probe->unwinder, capture, stack);

    /* Code can be mapped without the loader. */
    if (stack->left_known_code && clock_now() >= probe->next_look) {
        probe_on_loader(probe);
        probe->next_look = clock_now() + 250 * MILLISECOND;
        unwinder_walk(probe->unwinder, capture, stack);
    }
    if (is_nested(probe, stack))
        return NULL;
    drop_our_frames(probe, stack);
    return stack;
}
