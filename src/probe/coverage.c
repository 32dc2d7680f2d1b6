#include "probe/coverage.h"

#include <string.h>

#include "hooks/gaps.h"
#include "probe/internal.h"
#include "probe/mapping_events.h"

static struct warnings *warnings_of(const struct probe *probe)
{
    return probe->group->settings.warnings;
}

void coverage_check_hooks(struct probe *probe)
{
    if (!probe->heap)
        return;
    if (hook_table_report_gaps(probe->hooks, warnings_of(probe)))
        heap_note_unseen_calls(probe->heap);
    if (hook_table_report_mapping_gaps(probe->hooks, warnings_of(probe)))
        mapping_table_note_unseen_calls(probe->mappings);
    if (hook_table_misses_frees(probe->hooks))
        heap_note_unseen_frees(probe->heap);
}

void coverage_on_opaque_call(struct probe *probe, uint64_t entry)
{
    const struct hook *hook = hooks_at(hook_table_list(probe->hooks), entry);
    gaps_add_call(warnings_of(probe), hook);
    heap_note_unseen_calls(probe->heap);
    if (gaps_hook_may_free(hook))
        heap_note_unseen_frees(probe->heap);
}

void coverage_on_early_run(struct probe *probe)
{
    probe->ran_early = true;
    coverage_on_search(probe);
}

void coverage_on_search(struct probe *probe)
{
    if (!probe->ran_early || !probe->heap)
        return;
    probe->ran_early = probe->search.is_due;
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state != HOOK_WANTED && hook->state != HOOK_PLACED)
            continue;
        if (hook->signature->is_for_residency) {
            mapping_table_note_unseen_calls(probe->mappings);
            continue;
        }
        warnings_add(warnings_of(probe),
                     "the process ran on before the allocator in %s could be hooked, so calls of "
                     "it may not have been seen",
                     hook->module->path);
        heap_note_unseen_calls(probe->heap);
    }
}

void coverage_on_unknown_libraries(const struct probe *probe)
{
    warnings_add(warnings_of(probe),
                 "the process loaded libraries without waiting for the profiler, so an allocator "
                 "in them would not have been seen");
    heap_note_unseen_calls(probe->heap);
}

void coverage_on_unarmed_start(const struct probe *probe)
{
    warnings_add(warnings_of(probe), "a new process could not be hooked at once, so its first "
                                     "calls may not have been seen");
    heap_note_unseen_calls(probe->heap);
}

void coverage_check_modules(const struct probe *probe)
{
    if (!address_space_has_stray_code(probe->space))
        return;
    warnings_add(warnings_of(probe),
                 "the code of a program or library is in shared memory, or none of its file is "
                 "mapped any more, so an allocator in it would not be seen");
    heap_note_unseen_calls(probe->heap);
}

/* This reads through the handle, which unlike a thread id does not follow an unreported exec. */
enum breakpoint_state coverage_compare_breakpoint(const struct probe *probe,
                                                  const struct hook *hook)
{
    uint8_t now[sizeof hook->breakpoint];
    if (memory_handle_read_forced(tracee_memory(probe->tracee), hook->detour.entry, now,
                                  hook->breakpoint_size) < 0)
        return BREAKPOINT_IS_UNREADABLE;
    /* A debugger runs the instruction that its own breakpoint covers. */
    if (probe->group->settings.is_hands_off && memcmp(now, CPU_TRAP, CPU_TRAP_SIZE) == 0)
        memcpy(now, hook->breakpoint, CPU_TRAP_SIZE);
    return memcmp(now, hook->breakpoint, hook->breakpoint_size) == 0 ? BREAKPOINT_IS_THERE
                                                                     : BREAKPOINT_IS_LOST;
}

static bool has_lost_breakpoint(const struct probe *probe, const struct hook *hook)
{
    return hook->state == HOOK_ARMED &&
           coverage_compare_breakpoint(probe, hook) == BREAKPOINT_IS_LOST;
}

/* The addresses of a library that has just been unloaded may hold data by now. */
static bool is_still_code(const struct probe *probe, pid_t tid, uint64_t address)
{
    struct maps maps = {0};
    bool is_known = memory_handle_read_maps(tracee_memory(probe->tracee), tid, &maps) == 0;
    const struct mapping *mapping = is_known ? maps_find(&maps, address) : NULL;
    bool is_code = !is_known || (mapping && mapping->executable);
    maps_release(&maps);
    return is_code;
}

void coverage_check_breakpoints(const struct probe *probe, pid_t tid)
{
    if (probe->state != PROBE_RECORDING)
        return;
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (!has_lost_breakpoint(probe, hook) || !is_still_code(probe, tid, hook->code.start))
            continue;
        if (hook->signature->is_for_residency) {
            mapping_events_lose(probe, "the code of a hook was overwritten");
            continue;
        }
        warnings_add(warnings_of(probe),
                     "the hooks in %s were lost when its code was overwritten or read from the "
                     "file again, so later calls were not seen; attach after that has happened",
                     hook->module->path);
        heap_note_unseen_calls(probe->heap);
        if (gaps_hook_may_free(hook))
            heap_note_unseen_frees(probe->heap);
    }
}
