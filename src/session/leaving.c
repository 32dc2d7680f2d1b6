#include "session/leaving.h"

#include "base/log.h"
#include "ptrace/stragglers.h"

static bool is_safe_to_leave(const struct process_table *processes, const struct tracee *tracee,
                             bool in_a_hurry)
{
    const struct probe *probe = process_table_binding(processes, tracee).probe;
    return !probe || (!probe_needs_tracer(probe) && (in_a_hurry || !probe_has_patches(probe)));
}

bool leaving_is_safe(const struct process_table *processes, bool in_a_hurry)
{
    const struct tracer *tracer = process_table_tracer(processes);
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        if (!is_safe_to_leave(processes, tracer_tracee_at(tracer, i), in_a_hurry))
            return false;
    }
    return true;
}

void leaving_give_up(struct process_table *processes, struct warnings *warnings)
{
    const struct tracer *tracer = process_table_tracer(processes);
    while (tracer_tracee_count(tracer)) {
        struct tracee *tracee = tracer_tracee_at(tracer, 0);
        if (!is_safe_to_leave(processes, tracee, false))
            warnings_add(warnings,
                         "a thread of %d did not stop, so our jumps stay in its code; they are "
                         "disarmed, and the next run removes them",
                         tracee_pid(tracee));
        tracee_detach(tracee);
        process_table_remove_tracee(processes, tracee);
    }
    stragglers_detach_as_they_stop();
}

void leaving_explain_wait(const struct process_table *processes, bool command_runs)
{
    if (!leaving_is_safe(processes, true))
        log_warning("the process would die of a trap if we left now; writing the profile, and "
                    "waiting until its traps can be removed");
    else if (command_runs)
        log_warning("a thread does not stop; writing the profile, and waiting for the thread");
    else
        log_warning("a thread does not stop; writing the profile, and waiting to restore the "
                    "process's code; Ctrl-C or SIGTERM leaves at once, which is harmless");
}
