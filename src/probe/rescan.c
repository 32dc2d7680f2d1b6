#include "probe/rescan.h"

#include <errno.h>

#include "base/clock.h"
#include "probe/frees/frees.h"
#include "probe/internal.h"
#include "ptrace/waits.h"

/* An owed full scan is made after this many reports for each mapping. It takes under a microsecond
 * for each mapping, so it adds a fraction of a microsecond to a report. */
#define REPORTS_PER_MAPPING 4

/* Drops the hooks of an unloaded module. A hook whose patch is still mapped is kept: the program
 * has only moved that code to another mapping. */
static void forget_module(struct probe *probe, const struct module *module)
{
    hook_list *hooks = hook_table_list(probe->hooks);
    hook_table_remove_module(probe->hooks, module);
    patch_forget(probe->patches, probe->tracee, module->code);
    for (size_t i = hooks->count; i-- > 0;) {
        const struct hook *hook = &hooks->items[i];
        if (hook->module == module && !patch_exists(probe->patches, hook->detour.entry))
            VEC_SWAP_OUT(hooks, i);
    }
}

static void take_changes(struct probe *probe)
{
    const struct module_changes *changes = address_space_changes(probe->space);
    VEC_EACH (module, &changes->removed)
        forget_module(probe, *module);
    VEC_EACH (module, &changes->added)
        hook_table_add_module(probe->hooks, *module);
}

bool probe_scan(struct probe *probe, pid_t tid)
{
    probe->was_running |= !probe->tracee;
    bool readable = address_space_read_mappings(probe->space, tid);
    if (readable) {
        probe->rescan.reports = 0;
        frees_before_module_update(probe);
    }
    if (address_space_update_modules(probe->space))
        take_changes(probe);
    hook_search_begin(probe);
    return readable;
}

static void hold_if(struct probe *probe, bool is_needed)
{
    if (is_needed && tracee_is_running(probe->tracee))
        tracee_hold(probe->tracee);
}

/* Also looks for stray code, if the modules have changed since the last full scan. */
static bool scan_and_check(struct probe *probe, pid_t tid)
{
    uint64_t generation = address_space_generation(probe->space);
    bool was_owed = probe->rescan.reports;
    bool readable = probe_scan(probe, tid);
    coverage_check_hooks(probe);
    if (probe->heap && (was_owed || address_space_generation(probe->space) != generation))
        coverage_check_modules(probe);
    return readable;
}

void probe_rescan(struct probe *probe)
{
    pid_t tid = tracee_live_tid(probe->tracee);
    bool readable = scan_and_check(probe, tid);
    /* A library that is about to be unloaded cannot be checked later. */
    coverage_check_breakpoints(probe, tid);
    if (!probe_has_armed(probe, ROLE_LOADER))
        coverage_on_early_run(probe);
    /* If the scan fails, the hold finds out whether the process is ending or has become unreadable.
     */
    hold_if(probe, !readable || probe_needs_hold(probe));
}

/* What became of a patch is judged by probe_mappings(), so a change near one needs a full scan. */
static bool update_ranges(struct probe *probe, const range_list *ranges,
                          bool (*update)(struct address_space *space, struct range range))
{
    VEC_EACH (range, ranges) {
        VEC_EACH (hook, hook_table_list(probe->hooks)) {
            if (range_has(*range, hook->code.start))
                return false;
        }
        if (!update(probe->space, *range))
            return false;
        take_changes(probe);
    }
    return true;
}

static bool follow_loader(struct probe *probe)
{
    struct link_list_changes changes = {0};
    bool is_known = link_list_follow(&probe->rescan.list, probe->space, &changes);
    if (is_known && changes.unloaded.count)
        frees_before_unload(probe);
    is_known = is_known && update_ranges(probe, &changes.unloaded, address_space_clear_range) &&
               update_ranges(probe, &changes.loaded, address_space_update_range);
    VEC_FREE(&changes.loaded);
    VEC_FREE(&changes.unloaded);
    return is_known;
}

static void take_loader_report(struct probe *probe)
{
    pid_t tid = tracee_live_tid(probe->tracee);
    address_space_use_thread(probe->space, tid);
    bool is_paid_for =
        ++probe->rescan.reports > REPORTS_PER_MAPPING * probe_mappings(probe)->mappings.count;
    if (!follow_loader(probe) || is_paid_for) {
        probe_rescan(probe);
        return;
    }
    hook_search_begin(probe);
    coverage_check_hooks(probe);
    /* Once for each load or unload. */
    if (link_list_is_changing(&probe->rescan.list))
        coverage_check_breakpoints(probe, tid);
    hold_if(probe, probe_needs_hold(probe));
}

void probe_on_loader_report(struct probe *probe)
{
    uint64_t began = clock_now();
    take_loader_report(probe);
    waits_add_loader(probe->tracee, began);
}

void probe_on_missed_loader_report(struct probe *probe)
{
    link_list_release(&probe->rescan.list);
    probe_rescan(probe);
    coverage_on_early_run(probe);
}

/* A scan through a thread would see the new image of an exec that has yet to be reported. */
static bool has_left_its_memory(const struct probe *probe)
{
    uint8_t byte;
    uint64_t entry = address_space_program(probe->space).entry;
    return memory_handle_read_forced(tracee_memory(probe->tracee), entry, &byte, 1) == -ESRCH;
}

void probe_check_coverage(struct probe *probe, pid_t tid)
{
    if (probe->state == PROBE_RECORDING && probe->rescan.reports && !has_left_its_memory(probe)) {
        uint64_t generation = address_space_generation(probe->space);
        scan_and_check(probe, tid);
        if (address_space_generation(probe->space) != generation) {
            /* In the midst of a load, the thread will wait at the report that ends it. */
            if (!link_list_is_changing(&probe->rescan.list))
                coverage_on_early_run(probe);
            hold_if(probe, probe_needs_hold(probe) && tracee_live_tid(probe->tracee));
        }
    }
    coverage_check_breakpoints(probe, tid);
}
