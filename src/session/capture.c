#include "session/capture.h"

#include "base/clock.h"
#include "ptrace/waits.h"
#include "report/ended/merged.h"
#include "session/heaps/residency_job.h"
#include "session/timeline.h"

/* Waits that add up to less than this say nothing of a longer run. */
#define SHORTEST_TELLING_WAIT (50 * MILLISECOND)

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
    struct merged_counts merged = merged_counts(recording->merged);
    size_t unjudged = merged.unprofiled + (run->launched ? merged.unfinished : 0);
    uint64_t samples = merged.samples;
    VEC_EACH (process, &recording->processes) {
        unjudged += !process->info.was_profiled || (run->launched && !process->info.ending.known);
        samples += process->snapshot->sampling.samples;
    }
    if (unjudged && has_sampled_budget(options))
        warnings_add(&run->warnings,
                     "%zu of %zu processes could not be profiled to their end, so the budgets may "
                     "have missed something",
                     unjudged, recording->processes.count + merged.processes);
    if (!run->has_profiled && !samples)
        warnings_add(&run->warnings, options->custom.allocates
                                         ? "no function of --alloc was hooked while it was profiled"
                                         : "no allocator was hooked while it was profiled");
    if (run->older_than > run->duration)
        warnings_add(&run->warnings,
                     "the run was shorter than --older-than, so nothing counts as in use");
}

static struct recorded_process record_process(const struct options *options,
                                              struct process *process, uint64_t now)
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
static timeline_points own_timeline(const struct process *process, uint64_t start,
                                    uint64_t duration)
{
    /* It begins when the process was armed, as the series of its sites do. */
    uint64_t armed =
        process->timeline.count ? max_u64(process->timeline.items[0].time, start) : start;
    uint64_t span = minus_u64(duration, armed - start);
    timeline_points own = timeline_for_run(&process->timeline, armed, span);
    if (own.count && !process->closed_at)
        VEC_PUSH(&own, process_point(process, span));
    return own;
}

static void add_timeline(struct run_info *run, const struct process_table *processes,
                         uint64_t start)
{
    struct timeline_point last;
    run->timeline = timeline_for_run(process_table_timeline(processes), start, run->duration);
    if (process_table_point(processes, &last))
        VEC_PUSH(&run->timeline, last)->time = run->duration;
}

static struct recording *create_recording(const struct capture_context *context)
{
    const struct options *options = context->options;
    const struct lifecycle *lifecycle = context->lifecycle;
    struct recording *recording = xzalloc(1, sizeof *recording);
    recording->run = run_info_copy(&(struct run_info){
        .breakpoints = options->breakpoints->name,
        .fixed_rate = options->rate == RATE_AUTO ? 0 : options->rate,
        .older_than = options->older_than,
        .launched = options->launches,
        .is_hands_off = options->is_hands_off,
        .has_frees = !options->custom.allocates || options->custom.frees,
        .has_sizes = !options->custom.allocates || options->custom.has_sizes,
        .started = lifecycle->profiling_at_unix,
        .duration = lifecycle_latest_time(lifecycle) - lifecycle->profiling_at,
        .warnings = *context->warnings,
    });
    struct run_info *run = &recording->run;
    snprintf(run->end_reason, sizeof run->end_reason, "%s",
             phase_is_ending(lifecycle->phase) ? lifecycle->end_reason : "it goes on");
    return recording;
}

static void add_process(struct recording *recording, const struct capture_context *context,
                        struct process *process)
{
    struct run_info *run = &recording->run;
    uint64_t start = context->lifecycle->profiling_at;
    struct recorded_process *recorded = VEC_PUSH(
        &recording->processes, record_process(context->options, process, start + run->duration));
    recorded->info.is_command = context->options->launches && process->serial == 0;
    recorded->timeline = own_timeline(process, start, run->duration);
    run->has_profiled |= recorded->info.was_profiled;
    size_t unread = last_threads_count_unread(&process->last_threads);
    if (unread && recorded->threads.count && phase_is_ending(context->lifecycle->phase))
        warnings_add(&run->warnings, "%zu of the threads of %d (%s) died without giving a stack",
                     unread, process->info.pid, process->info.name);
    if (heap_has_refused_samples(process->heap))
        warnings_add(&run->warnings,
                     "memory was nearly used up, so what later stacks allocated is under [too "
                     "many stacks], and later small blocks may not count as in use. Raise "
                     "the memory limit, or run the profiler outside it");
    else if (recorded->snapshot->sampling.has_too_many_stacks)
        warnings_add(&run->warnings,
                     "a process had over %d distinct stacks; the later ones show what they "
                     "have in use, but what they allocated is under [too many stacks]",
                     HEAP_MAX_STACKS);
}

static struct waiting measure_waiting(const struct capture_context *context, uint64_t duration)
{
    const struct options *options = context->options;
    struct waits waits = tracer_waits(process_table_tracer(context->processes));
    uint64_t all = waits.in_stops + waits.in_loader, whole = max_u64(all, duration);
    if (all < SHORTEST_TELLING_WAIT)
        return (struct waiting){0};
    return (struct waiting){(uint32_t)(1000.0 * (double)all / (double)whole),
                            (uint32_t)(1000.0 * (double)waits.in_loader / (double)whole),
                            !options->launches && !options->breakpoints->has_traps &&
                                !options->is_hands_off};
}

struct recording *capture_recording(const struct capture_context *context)
{
    const struct process_table *processes = context->processes;
    struct recording *recording = create_recording(context);
    recording->peak = gauge_peak(process_table_live(processes));
    recording->run.waiting = measure_waiting(context, recording->run.duration);
    recording->merged = merged_share(process_table_merged(processes));
    for (size_t i = 0; i < process_table_count(processes); i++)
        add_process(recording, context, process_table_at(processes, i));
    add_timeline(&recording->run, processes, context->lifecycle->profiling_at);
    if (phase_is_ending(context->lifecycle->phase))
        add_closing_warnings(context->options, recording);
    return recording;
}

struct recording *capture_ended(const struct capture_context *context,
                                const process_pointers *processes)
{
    struct recording *recording = create_recording(context);
    VEC_EACH (process, processes)
        add_process(recording, context, *process);
    recording->run.has_residency = context->options->hooks_mappings;
    if (recording->run.has_residency)
        residency_job_add_all(recording, false);
    if (context->options->checks_leaks)
        capture_add_leaks(recording);
    return recording;
}

void capture_add_residency(struct recording *recording, const struct options *options)
{
    struct run_info *run = &recording->run;
    struct merged_counts merged = merged_counts(recording->merged);
    size_t all = recording->processes.count + merged.processes;
    size_t unread = merged.unread, incomplete = merged.incomplete;
    if (!options->hooks_mappings)
        return;
    residency_job_add_all(recording, false);
    VEC_EACH (process, &recording->processes) {
        unread += !process->residency;
        incomplete += process->residency && process->residency->is_incomplete;
    }
    run->has_residency = options->asks_for_residency || unread < all;
    if (unread && options->asks_for_residency)
        warnings_add(
            &run->warnings,
            "the pages of %zu of %zu processes could not be read, so resident_space has all "
            "their live blocks and none of their mappings: a process must still be there, and let "
            "us read its memory",
            unread, all);
    if (incomplete && options->asks_for_residency)
        warnings_add(&run->warnings,
                     "resident_space may lack mappings of %zu of %zu processes: a call was not "
                     "seen, the first pages were read late, or without a walk of the heap an "
                     "older mapping could not be told from the allocator's memory",
                     incomplete, all);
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

void capture_add_leaks(struct recording *recording)
{
    recording->run.checks_leaks = true;
    VEC_EACH (recorded, &recording->processes) {
        struct process_info *info = &recorded->info;
        struct heap_findings *findings = process_of(recorded)->findings;
        info->findings = findings ? heap_findings_share(findings)
                                  : heap_findings_undecided(why_unchecked(info->ending));
    }
}
