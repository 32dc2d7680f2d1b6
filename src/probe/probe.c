/* Creates and destroys probes, and polls for their events. */
#include "base/clock.h"
#include "probe/frees/frees.h"
#include "probe/internal.h"

struct probe_group *probe_group_create(struct probe_settings settings)
{
    return xcopy(
        &(struct probe_group){settings, .random = settings.seed, .bursts = bursts_create()},
        sizeof(struct probe_group));
}

void probe_group_destroy(struct probe_group *group)
{
    if (group)
        bursts_release(&group->bursts);
    free(group);
}

static struct probe *create(struct probe_group *group, enum probe_state state)
{
    struct probe *probe = xzalloc(1, sizeof *probe);
    probe->group = group;
    probe->ops = group->settings.kind->ops;
    probe->state = state;
    probe->thread_names = thread_names_create(group->settings.is_hands_off);
    free_history_init(&probe->frees);
    probe->ops->create(probe);
    return probe;
}

struct probe *probe_create(struct probe_group *group, struct heap *heap,
                           struct mapping_table *mappings)
{
    struct probe *probe = create(group, PROBE_PENDING);
    probe->heap = heap;
    probe->mappings = mappings;
    probe->space = address_space_create(group->settings.store);
    probe->hooks = hook_table_create(group->settings.signatures);
    probe->patches = patch_log_create(probe_mappings(probe));
    return probe;
}

struct probe *probe_fork(const struct probe *parent)
{
    struct probe *probe = create(parent->group, PROBE_INHERITED);
    probe->space = address_space_fork(parent->space);
    probe->is_forked = true;
    if (parent->state == PROBE_RECORDING)
        probe->parents_gate = probe_shared_memory(parent).start;
    probe->hooks = hook_table_copy(parent->hooks);
    probe->search = hook_search_copy(&parent->search);
    probe->patches = patch_log_copy(parent->patches, probe_mappings(probe));
    return probe;
}

void probe_destroy(struct probe *probe)
{
    if (!probe)
        return;
    probe->ops->destroy(probe);
    thread_names_destroy(probe->thread_names);
    free_history_release(&probe->frees);
    if (probe->mapped_blocks)
        range_table_destroy(probe->mapped_blocks);
    unwinder_destroy(probe->unwinder);
    patch_log_destroy(probe->patches);
    link_list_release(&probe->rescan.list);
    hook_search_release(&probe->search);
    hook_table_destroy(probe->hooks);
    address_space_destroy(probe->space);
    free(probe->refusal);
    free(probe);
}

enum probe_state probe_state(const struct probe *probe)
{
    return probe->state;
}

bool probe_is_active(const struct probe *probe)
{
    return probe->state == PROBE_PENDING || probe->state == PROBE_RECORDING;
}

const struct address_space *probe_address_space(const struct probe *probe)
{
    return probe->space;
}

struct hook_table *probe_hooks(const struct probe *probe)
{
    return probe->hooks;
}

struct range probe_shared_memory(const struct probe *probe)
{
    return probe->ops->shared_memory ? probe->ops->shared_memory(probe) : (struct range){0};
}

void probe_set_tracee(struct probe *probe, struct tracee *tracee)
{
    probe->tracee = tracee;
    address_space_use_handle(probe->space, tracee_memory(tracee));
    module_store_use_workers(probe->group->settings.store, probe->group->settings.wakeup);
}

bool probe_awaits_symbols(const struct probe *probe)
{
    return probe->search.is_due || probe->search.late.count;
}

void probe_release_files(struct probe *probe)
{
    address_space_release_files(probe->space);
}

bool probe_needs_hold(const struct probe *probe)
{
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state == HOOK_PLACED ||
            (hook->state == HOOK_ARMED && probe->state == PROBE_PENDING))
            return true;
    }
    return probe->refusal || hook_table_has_sanitizer(probe->hooks) ||
           hook_table_has_wanted(probe->hooks);
}

void probe_refuse(struct probe *probe, const struct failure *why)
{
    if (!probe->refusal)
        probe->refusal = xcopy(why, sizeof *why);
    if (tracee_is_running(probe->tracee))
        tracee_hold(probe->tracee);
}

uint64_t probe_poll(struct probe *probe)
{
    uint64_t search_due = hook_search_poll(probe);
    if (probe->state != PROBE_RECORDING)
        return search_due;
    bool busy = probe->ops->poll(probe, tracee_live_tid(probe->tracee));
    uint64_t due = probe_adjust_sampling(probe);
    return busy ? 0 : min_u64(due, search_due);
}

void probe_abandon(struct probe *probe)
{
    if (probe->state == PROBE_RECORDING && !tracer_is_rescuing(tracee_tracer(probe->tracee))) {
        probe_poll(probe);
        probe_end_sampling(probe);
        if (probe->ran_early)
            coverage_on_unknown_libraries(probe);
    }
    if (probe->state != PROBE_DISARMED)
        probe->state = PROBE_ABANDONED;
    probe->heap = NULL;
}

void probe_visit_blocks(const struct probe *probe, block_visitor *visit, void *context)
{
    probe->ops->visit_blocks(probe, visit, context);
}

bool probe_has_patches(const struct probe *probe)
{
    return probe->state != PROBE_DISARMED && patch_log_count(probe->patches);
}

bool probe_needs_tracer(const struct probe *probe)
{
    return probe->ops->needs_tracer && probe->ops->needs_tracer(probe);
}

bool probe_on_signal(struct probe *probe, const struct thread *thread, const siginfo_t *signal)
{
    if (probe->state == PROBE_RECORDING)
        frees_on_signal(probe, signal);
    return probe->ops->on_signal(probe, thread, signal);
}

void probe_on_thread_exit(struct probe *probe, const struct thread *thread)
{
    thread_names_on_exit(probe->thread_names, thread);
    probe->ops->on_thread_exit(probe, thread);
    if (probe->state == PROBE_RECORDING && thread_first_sp(thread))
        mapping_table_note_stack(probe->mappings, thread_first_sp(thread));
}
