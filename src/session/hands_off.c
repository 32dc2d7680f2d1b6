#include "session/hands_off.h"

#include "base/clock.h"

#define COVERAGE_PERIOD SECOND

void hands_off_check_coverage(const struct process_table *processes, uint64_t *due)
{
    const struct tracer *tracer = process_table_tracer(processes);
    uint64_t now = clock_now();
    if (now < *due)
        return;
    *due = now + COVERAGE_PERIOD;
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        const struct tracee *tracee = tracer_tracee_at(tracer, i);
        struct binding binding = process_table_binding(processes, tracee);
        if (binding_is_active(binding))
            probe_check_coverage(binding.probe, tracee_live_tid(tracee));
    }
}

/* The figures of its memory are those of some earlier time, and would pass for those of its end. */
void hands_off_on_end(struct process_table *processes, struct warnings *warnings)
{
    struct process *process = process_table_target(processes);
    warnings_add(warnings, "the process's end was noticed only afterwards; if it called exec just "
                           "before, later calls were not seen");
    process_table_poll(processes);
    heap_note_unseen_calls(process->heap);
    process_table_add_point(processes, process);
    process->info.growth = (struct memory_growth){0};
    process->info.memory = (struct memory_account){0};
}

void hands_off_on_exec(struct process *process, struct warnings *warnings)
{
    process->info.growth = (struct memory_growth){0};
    heap_note_unseen_calls(process->heap);
    warnings_add(warnings,
                 "the process called exec, which --hands-off notices only afterwards, so the calls "
                 "that %s made before it was hooked were not seen",
                 process->info.name);
}
