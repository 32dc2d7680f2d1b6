/* A copy of the run that never changes, for the threads that name and write it. */
#include "session/parts.h"

static void add_closing_notes(const struct session *session, struct run *run)
{
    size_t unjudged = 0;
    VEC_EACH (process, &run->processes)
        unjudged += !process->was_profiled || (run->settings.launched && !process->ending.known);
    if (unjudged && session->options->budgets.all.count)
        warnings_add(&run->warnings,
                     "%zu of %zu processes could not be profiled to their end, so the budgets may "
                     "have missed something",
                     unjudged, run->processes.count);
    if (!run_has_profiled(run) && !run->snapshot->samples)
        warnings_add(&run->warnings, session->options->custom.allocates
                                         ? "no function of --alloc was loaded while it was profiled"
                                         : "no allocator was hooked while it was profiled");
    if (run->settings.older_than > run->duration)
        warnings_add(&run->warnings,
                     "the run was shorter than --older-than, so nothing counts as in use");
}

struct run *session_capture(const struct session *session)
{
    const struct options *options = session->options;
    bool over = session_is_leaving(session);
    uint64_t now = over ? session->ended_at : clock_now();
    struct run *run = xzalloc(1, sizeof *run);
    run->settings = (struct run_settings){
        .breakpoints = session->setup.kind->name,
        .rate = options->rate,
        .older_than = options->older_than,
        .launched = options->launches,
        .without_frees = options->custom.allocates && !options->custom.frees,
        .without_sizes = options->custom.allocates && !options->custom.has_sizes,
        .with_peak = options->with_peak,
        .type = options->type,
        .wrappers = &options->wrappers,
        .budgets = &options->budgets,
    };
    run->started = session->started;
    run->duration = now - session->armed_at;
    run->peak = session->live.peak;
    snprintf(run->ending, sizeof run->ending, "%s", over ? session->ending : "it goes on");
    VEC_EACH (note, &session->warnings)
        warnings_add(&run->warnings, "%s", *note);
    VEC_EACH (moment, &session->monitor.timeline)
        VEC_PUSH(&run->timeline, *moment);
    VEC_EACH (process, &session->processes)
        VEC_PUSH(&run->processes, process_capture(*process, now, options->older_than));
    run_combine(run);
    if (run->snapshot->has_too_many)
        warnings_add(
            &run->warnings,
            "a process had over %d distinct stacks; the later ones are under [too many stacks]",
            HEAP_MOST_STACKS);
    if (over)
        add_closing_notes(session, run);
    return run;
}
