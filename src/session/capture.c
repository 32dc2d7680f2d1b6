#include "session/capture.h"

#include "session/heaps/residency_job.h"
#include "session/timeline.h"

/* A budget on leaks has its own verdict on each process. */
static bool has_sampled_budget(const struct options *options)
{
    VEC_EACH (budget, &options->budgets.all) {
        if (!sample_type_is_of_leaks(budget->type))
            return true;
    }
    return false;
}

static void add_closing_warnings(const struct options *options, struct recording *recording)
{
    struct run_info *run = &recording->run;
    size_t unjudged = 0;
    uint64_t samples = 0;
    VEC_EACH (process, &recording->processes) {
        unjudged += !process->info.was_profiled || (run->launched && !process->info.ending.known);
        samples += process->snapshot->sampling.samples;
    }
    if (unjudged && has_sampled_budget(options))
        warnings_add(&run->warnings,
                     "%zu of %zu processes could not be profiled to their end, so the budgets may "
                     "have missed something",
                     unjudged, recording->processes.count);
    if (!run->has_profiled && !samples)
        warnings_add(&run->warnings, options->custom.allocates
                                         ? "no function of --alloc was hooked while it was profiled"
                                         : "no allocator was hooked while it was profiled");
    if (run->older_than > run->duration)
        warnings_add(&run->warnings,
                     "the run was shorter than --older-than, so nothing counts as in use");
}

static struct recorded_process record_process(const struct options *options,
                                              const struct process *process, uint64_t now)
{
    struct recorded_process recorded = process_record(process, now, options->older_than);
    struct sampling_info *sampling = &recorded.snapshot->sampling;
    bool was_given_up = process->closed_at && !process->info.ending.known;
    recorded.info.ending.was_given_up = was_given_up;
    if (was_given_up)
        recorded.info.memory = (struct memory_account){0}; /* any figures are from before that */
    sampling->has_unseen_calls |= !process->info.was_profiled || was_given_up;
    /* What a function of --alloc hands out need not lie in the address space. */
    if (options->custom.allocates)
        memset(sampling->ceiling, 0, sizeof sampling->ceiling);
    return recorded;
}

/* A process that has ended left its last point at its exit. The others get theirs here. */
static void add_timelines(struct recording *recording, const struct process_table *processes,
                          uint64_t start)
{
    struct run_info *run = &recording->run;
    struct timeline_point all = {.time = run->duration};
    bool any_runs = false;
    for (size_t i = 0; i < recording->processes.count; i++) {
        const struct process *process = process_table_at(processes, i);
        timeline_points *own = &recording->processes.items[i].timeline;
        /* Its own begins when it was armed, as the series of its sites do. */
        uint64_t armed =
            process->timeline.count ? max_u64(process->timeline.items[0].time, start) : start;
        uint64_t span = minus_u64(run->duration, armed - start);
        *own = timeline_for_run(&process->timeline, armed, span);
        if (process->closed_at)
            continue;
        struct timeline_point last = process_point(process, span);
        if (own->count)
            VEC_PUSH(own, last);
        all.live_bytes += last.live_bytes;
        all.anonymous_rss += last.anonymous_rss;
        any_runs = true;
    }
    run->timeline = timeline_for_run(process_table_timeline(processes), start, run->duration);
    if (any_runs)
        VEC_PUSH(&run->timeline, all);
}

struct recording *capture_recording(const struct options *options,
                                    const struct lifecycle *lifecycle,
                                    const struct process_table *processes,
                                    const struct warnings *warnings)
{
    bool over = phase_is_ending(lifecycle->phase);
    uint64_t now = lifecycle_latest_time(lifecycle);
    struct recording *recording = xzalloc(1, sizeof *recording);
    recording->run = run_info_copy(&(struct run_info){
        .breakpoints = options->breakpoints->name,
        .fixed_rate = options->rate == RATE_AUTO ? 0 : options->rate,
        .older_than = options->older_than,
        .launched = options->launches,
        .has_frees = !options->custom.allocates || options->custom.frees,
        .has_sizes = !options->custom.allocates || options->custom.has_sizes,
        .started = lifecycle->profiling_at_unix,
        .duration = now - lifecycle->profiling_at,
        .warnings = *warnings,
    });
    struct run_info *run = &recording->run;
    snprintf(run->end_reason, sizeof run->end_reason, "%s",
             over ? lifecycle->end_reason : "it goes on");
    recording->peak = gauge_peak(process_table_live(processes));
    for (size_t i = 0; i < process_table_count(processes); i++) {
        struct recorded_process *process = VEC_PUSH(
            &recording->processes, record_process(options, process_table_at(processes, i), now));
        process->info.is_command = options->launches && i == 0;
        run->has_profiled |= process->info.was_profiled;
        size_t unread = last_threads_count_unread(&process_table_at(processes, i)->last_threads);
        if (unread && process->threads.count && over)
            warnings_add(&run->warnings, "%zu threads of %d (%s) died without giving their stacks",
                         unread, process->info.pid, process->info.name);
        if (heap_has_refused_samples(process_table_at(processes, i)->heap))
            warnings_add(&run->warnings,
                         "memory was nearly used up, so what later stacks allocated is under [too "
                         "many stacks], and later small blocks may not count as in use. Raise "
                         "the memory limit, or run the profiler outside it");
        else if (process->snapshot->sampling.has_too_many_stacks)
            warnings_add(&run->warnings,
                         "a process had over %d distinct stacks; the later ones show what they "
                         "have in use, but what they allocated is under [too many stacks]",
                         HEAP_MAX_STACKS);
    }
    add_timelines(recording, processes, lifecycle->profiling_at);
    if (over)
        add_closing_warnings(options, recording);
    return recording;
}

void capture_add_residency(struct recording *recording, const struct options *options,
                           const struct process_table *processes)
{
    struct run_info *run = &recording->run;
    size_t unread = 0, incomplete = 0;
    if (!options->hooks_mappings)
        return;
    residency_job_add_all(recording, processes, false);
    VEC_EACH (process, &recording->processes) {
        unread += !process->residency;
        incomplete += process->residency && process->residency->is_incomplete;
    }
    run->has_residency = options->asks_for_residency || unread < recording->processes.count;
    if (unread && options->asks_for_residency)
        warnings_add(
            &run->warnings,
            "the pages of %zu of %zu processes could not be read, so resident_space has all "
            "their live blocks and none of their mappings: a process must still be there, and let "
            "us read its memory",
            unread, recording->processes.count);
    if (incomplete && options->asks_for_residency)
        warnings_add(&run->warnings,
                     "resident_space may lack mappings of %zu of %zu processes: a call was not "
                     "seen, the first pages were read late, or without a walk of the heap an "
                     "older mapping could not be told from the allocator's memory",
                     incomplete, recording->processes.count);
}

static const char *why_unchecked(struct process_ending ending)
{
    if (ending.was_given_up)
        return "it was not traced to its end";
    if (process_ending_signal(ending) >= 0)
        return "it was killed by a signal, and leaks are checked only at a normal exit";
    if (ending.known && process_ending_exit_status(ending) < 0)
        return "it ended while it was not traced, so its heap could not be read";
    return ending.known ? "it exited before its heap could be read"
                        : "it called exec, or did not stop, as profiling ended";
}

void capture_add_leaks(struct recording *recording, const struct process_table *processes)
{
    recording->run.checks_leaks = true;
    for (size_t i = 0; i < recording->processes.count; i++) {
        struct process_info *info = &recording->processes.items[i].info;
        struct heap_findings *findings = process_table_at(processes, i)->findings;
        info->findings = findings ? heap_findings_share(findings)
                                  : heap_findings_undecided(why_unchecked(info->ending));
    }
}
