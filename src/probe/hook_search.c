#include "probe/hook_search.h"

#include "base/clock.h"
#include "probe/internal.h"
#include "symbols/prefetch.h"

/* For each step: reading local files, and then a download. It is less than the time for which the
 * gate keeps the loader's thread parked. */
#define PATIENCE SECOND

struct hook_search hook_search_copy(const struct hook_search *search)
{
    struct hook_search copy = {.is_due = search->is_due};
    VEC_EACH (module, &search->late)
        VEC_PUSH(&copy.late, *module);
    return copy;
}

void hook_search_release(struct hook_search *search)
{
    VEC_FREE(&search->late);
}

static struct prefetch_progress progress_of(const struct probe *probe, const struct module *module)
{
    return prefetch_symbols(module, module->is_main || hook_table_is_custom(probe->hooks));
}

/* A dynamic program's allocator is nearly always among its exported symbols, so no server is waited
 * for on its account. */
static bool is_worth_waiting(const struct probe *probe, struct prefetch_progress progress)
{
    return progress.state == PREFETCH_READING ||
           (progress.state == PREFETCH_DOWNLOADING &&
            (!address_space_program(probe->space).loader_base ||
             hook_table_is_custom(probe->hooks)));
}

static bool is_late(const struct hook_search *search, const struct module *module)
{
    VEC_EACH (late, &search->late) {
        if (*late == module)
            return true;
    }
    return false;
}

/* Returns 0 if there is nothing to wait for. */
static uint64_t find_deadline(const struct probe *probe)
{
    uint64_t deadline = 0;
    VEC_EACH (module, hook_table_unsearched(probe->hooks)) {
        struct prefetch_progress progress = progress_of(probe, *module);
        if (is_worth_waiting(probe, progress) && !is_late(&probe->search, *module))
            deadline = max_u64(deadline, progress.since + PATIENCE);
    }
    return deadline;
}

static void note_unseen_calls(struct probe *probe)
{
    if (probe->heap)
        heap_note_unseen_calls(probe->heap);
}

static void note_unreadable_modules(struct probe *probe, const module_list *modules)
{
    if (modules_warn_of_unreadable(modules, probe->group->settings.warnings))
        note_unseen_calls(probe);
}

static void note_late_modules(struct probe *probe)
{
    VEC_EACH (module, hook_table_unsearched(probe->hooks)) {
        struct prefetch_progress progress = progress_of(probe, *module);
        if (progress.state == PREFETCH_DONE || is_late(&probe->search, *module))
            continue;
        VEC_PUSH(&probe->search.late, *module);
        if (!is_worth_waiting(probe, progress))
            continue;
        note_unseen_calls(probe);
        warnings_add(probe->group->settings.warnings,
                     "the symbols of %s were slow to come from %s, and it ran on without waiting; "
                     "calls of its own allocator are not seen until they arrive",
                     (*module)->path,
                     progress.state == PREFETCH_READING ? "the disk" : "debuginfod");
    }
}

static void search_when_ready(struct probe *probe)
{
    struct hook_search *search = &probe->search;
    search->deadline = find_deadline(probe);
    if (clock_now() < search->deadline)
        return;
    search->is_due = search->was_running = false;
    note_late_modules(probe);
    note_unreadable_modules(probe, hook_table_unsearched(probe->hooks));
    hook_table_search(probe->hooks, probe->space);
    coverage_on_search(probe);
}

void hook_search_begin(struct probe *probe)
{
    if (!hook_table_unsearched(probe->hooks)->count)
        return;
    probe->search.is_due = true;
    probe->search.was_running |= !probe->tracee;
    search_when_ready(probe);
}

static void search_again(struct probe *probe, const struct module *module)
{
    size_t known = hook_table_list(probe->hooks)->count;
    address_space_use_thread(probe->space, tracee_live_tid(probe->tracee));
    hook_table_add_module(probe->hooks, module);
    hook_table_search(probe->hooks, probe->space);
    if (hook_table_list(probe->hooks)->count == known)
        return;
    note_unseen_calls(probe);
    warnings_add(probe->group->settings.warnings,
                 "the allocator in %s was hooked late, when its symbols had arrived; its earlier "
                 "calls were not seen",
                 module->path);
}

/* Returns whether any module was searched. */
static bool search_late_modules(struct probe *probe)
{
    module_list *late = &probe->search.late;
    bool searched = false;
    for (size_t i = late->count; i-- > 0;) {
        const struct module *module = late->items[i];
        bool is_loaded = address_space_module_at(probe->space, module->code.start) == module;
        if (is_loaded && progress_of(probe, module).state != PREFETCH_DONE)
            continue;
        VEC_SWAP_OUT(late, i);
        if (is_loaded)
            search_again(probe, module);
        searched |= is_loaded;
    }
    return searched;
}

uint64_t hook_search_poll(struct probe *probe)
{
    struct hook_search *search = &probe->search;
    if (!(search->is_due || search->late.count || search->owes_hold) || !probe->heap ||
        !tracee_live_tid(probe->tracee))
        return NEVER;
    bool was_due = search->is_due;
    if (search->is_due) {
        address_space_use_thread(probe->space, tracee_live_tid(probe->tracee));
        search_when_ready(probe);
    }
    if (search->is_due)
        return search->deadline;
    bool searched = search_late_modules(probe) || was_due;
    if (searched)
        coverage_check_hooks(probe);
    bool has_work =
        searched && (hook_table_has_wanted(probe->hooks) || probe->state == PROBE_PENDING);
    if (!search->owes_hold && !(has_work && tracee_is_running(probe->tracee)))
        return NEVER;
    search->owes_hold = false;
    tracee_hold(probe->tracee);
    return 0; /* no stop will wake us if it is held already */
}

bool hook_search_puts_off_arming(struct probe *probe)
{
    struct hook_search *search = &probe->search;
    if (search->is_due)
        search_when_ready(probe);
    /* A forked child makes no search of its own. */
    note_unreadable_modules(probe, address_space_modules(probe->space));
    /* With a gate in place, the loader's thread waits in it, and the other threads run. */
    bool has_gate = probe->state == PROBE_RECORDING && !probe->group->settings.kind->has_traps;
    search->owes_hold = search->is_due && !has_gate;
    if (search->owes_hold && search->was_running)
        tracee_release(probe->tracee);
    return search->owes_hold;
}
