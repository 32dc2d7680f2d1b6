#include "session/periodic.h"

#include "base/clock.h"
#include "base/log.h"
#include "report/thread_profile.h"
#include "serve/server.h"
#include "session/capture.h"
#include "session/hands_off.h"
#include "session/heaps/residency_job.h"
#include "session/heaps/scraped_heaps.h"
#include "session/memory_guard.h"
#include "session/merger.h"
#include "session/monitor.h"
#include "session/threads/creations.h"
#include "session/threads/scraped_threads.h"
#include "session/writer.h"

struct periodic {
    const struct options *options;
    const struct lifecycle *lifecycle;
    struct process_table *processes;
    const struct warnings *warnings;
    struct reporter *reporter;

    struct monitor *monitor;
    struct merger *merger;
    struct memory_guard guard;
    struct writer *writer;
    struct writer *alarm_writer; /* its own, so that no slow profile delays an early dump */
    struct server *server;       /* or NULL */
    struct scraped_heaps scraped;
    struct scraped_threads *scraped_threads; /* while a scrape waits for them; or NULL */
    struct creations *creations;             /* NULL without a server */
    uint64_t next_interval;                  /* 0 before the first has been scheduled */
    uint64_t coverage_due;
};

static struct capture_context capture_context_of(const struct periodic *periodic)
{
    return (struct capture_context){periodic->options, periodic->lifecycle, periodic->processes,
                                    periodic->warnings};
}

struct periodic *periodic_create(const struct options *options, const struct lifecycle *lifecycle,
                                 struct process_table *processes, const struct warnings *warnings,
                                 struct reporter *reporter)
{
    struct periodic periodic = {options,
                                lifecycle,
                                processes,
                                warnings,
                                reporter,
                                .monitor = monitor_create(options, processes),
                                .writer = writer_create(reporter),
                                .alarm_writer = writer_create(reporter)};
    periodic.merger = merger_create(capture_context_of(&periodic), reporter);
    return xcopy(&periodic, sizeof periodic);
}

void periodic_destroy(struct periodic *periodic)
{
    if (!periodic)
        return;
    monitor_destroy(periodic->monitor);
    VEC_FREE(&periodic->scraped.running);
    scraped_threads_destroy(periodic->scraped_threads);
    creations_destroy(periodic->creations);
    free(periodic);
}

int periodic_listen(struct periodic *periodic, int wakeup, struct failure *why)
{
    union endpoint endpoint = periodic->options->endpoint;
    struct heap_walker walker = {scraped_heaps_walk, &periodic->scraped, residency_job_complete};
    if (!endpoint.any.sa_family)
        return 0;
    periodic->creations = creations_create(periodic->processes);
    return server_create(endpoint, periodic->reporter, walker, wakeup, &periodic->server, why);
}

void periodic_begin(struct periodic *periodic)
{
    if (periodic->server)
        server_start(periodic->server, process_table_target(periodic->processes)->info.pid);
}

void periodic_end(struct periodic *periodic)
{
    process_table_measure(periodic->processes);
    monitor_finish(periodic->monitor);
}

void periodic_stop_server(struct periodic *periodic)
{
    periodic->scraped.is_cancelled = true;
    if (periodic->server)
        server_close(periodic->server);
}

void periodic_stop_threads(struct periodic *periodic)
{
    server_destroy(periodic->server);
    writer_destroy(periodic->writer);
    writer_destroy(periodic->alarm_writer);
    merger_destroy(periodic->merger, periodic->creations);
}

struct recording *periodic_capture_now(const struct periodic *periodic)
{
    struct capture_context context = capture_context_of(periodic);
    return capture_recording(&context);
}

/* Detaching lasts as long as a thread does not stop, so recordings are still made then. */
static bool can_record(const struct lifecycle *lifecycle)
{
    return lifecycle->profiling_at && lifecycle->phase != PHASE_RESCUING;
}

/* The recording has every call that returned before now. */
static struct recording *fresh_recording(const struct periodic *periodic, bool with_residency)
{
    process_table_poll(periodic->processes);
    if (periodic->lifecycle->phase == PHASE_PROFILING)
        process_table_measure(periodic->processes);
    struct recording *recording = periodic_capture_now(periodic);
    recording->run.has_residency = with_residency && periodic->options->hooks_mappings;
    if (recording->run.has_residency)
        residency_job_add_all(recording, true);
    return recording;
}

/* A pprof file has resident_space only on request, and any other output always. */
static struct recording *recording_for_files(const struct periodic *periodic)
{
    bool with_residency = periodic->options->asks_for_residency;
    VEC_EACH (output, &periodic->options->outputs)
        with_residency |= !destination_is_pprof(*output);
    return fresh_recording(periodic, with_residency);
}

void periodic_write(struct periodic *periodic, enum trigger trigger)
{
    if (can_record(periodic->lifecycle))
        writer_submit(periodic->writer, recording_for_files(periodic), trigger);
}

void periodic_on_stop(struct periodic *periodic, const struct stop *stop)
{
    if (!periodic->server || periodic->lifecycle->phase == PHASE_RESCUING)
        return;
    creations_on_stop(periodic->creations, stop);
    if (stop->kind == STOP_HELD && periodic->scraped_threads)
        scraped_threads_on_held(periodic->scraped_threads, stop->tracee);
}

/* Returns when to go on, while the processes have yet to be held. */
static uint64_t answer_with_threads(struct periodic *periodic)
{
    if (!periodic->scraped_threads)
        periodic->scraped_threads = scraped_threads_begin(periodic->processes);
    uint64_t due = scraped_threads_poll(periodic->scraped_threads);
    if (due)
        return due;
    struct recording *recording = thread_dump_create();
    scraped_threads_record(periodic->scraped_threads, recording);
    scraped_threads_destroy(periodic->scraped_threads);
    periodic->scraped_threads = NULL;
    server_give_recording(periodic->server, recording);
    return NEVER;
}

/* A thread's stack may have frames in a module that no sample has. */
static void list_modules(const struct process_table *processes, struct recording *recording)
{
    const struct tracer *tracer = process_table_tracer(processes);
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        struct binding binding = process_table_binding(processes, tracer_tracee_at(tracer, i));
        if (!binding_is_active(binding))
            continue;
        VEC_EACH (module, address_space_modules(probe_address_space(binding.probe)))
            VEC_PUSH(&recording->loaded, *module);
    }
}

/* Returns when to go on, if the answer is not ready. */
static uint64_t answer_scrape(struct periodic *periodic)
{
    enum recording_kind kind = server_wanted_kind(periodic->server);
    struct recording *recording;
    if (kind == RECORDING_THREADS)
        return answer_with_threads(periodic);
    if (kind == RECORDING_CREATORS) {
        recording = thread_dump_create();
        creations_record(periodic->creations, recording);
        if (periodic->options->is_hands_off)
            warnings_add(&recording->run.warnings,
                         "with --hands-off, threads that were made after the attach are not seen");
    } else {
        if (!periodic->options->skips_walk)
            scraped_heaps_list(&periodic->scraped, periodic->processes);
        recording = fresh_recording(periodic, kind == RECORDING_RESIDENT);
    }
    if (kind == RECORDING_MODULES)
        list_modules(periodic->processes, recording);
    server_give_recording(periodic->server, recording);
    return NEVER;
}

/* Reading the pages delays the dump, so that is for when the blocks do not explain the RSS. */
static struct recording *recording_for_alarm(const struct periodic *periodic)
{
    process_table_poll(periodic->processes);
    double live = process_table_live(periodic->processes)->now.value;
    return fresh_recording(periodic,
                           periodic->options->asks_for_residency ||
                               live < (double)process_table_rss(periodic->processes).all / 2);
}

static uint64_t watch_memory(struct periodic *periodic, uint64_t now)
{
    uint64_t start = periodic->lifecycle->profiling_at;
    char *alarm = monitor_tick(periodic->monitor, now - start);
    if (alarm && !memory_guard_allows_recording(periodic->processes)) {
        log_warning("%s; too little is left for a dump", alarm);
    } else if (alarm) {
        struct recording *recording = recording_for_alarm(periodic);
        snprintf(recording->run.end_reason, sizeof recording->run.end_reason, "%s", alarm);
        writer_submit(periodic->alarm_writer, recording, TRIGGER_ALARM);
    }
    free(alarm);
    return start + monitor_due(periodic->monitor);
}

static uint64_t write_at_intervals(struct periodic *periodic, uint64_t now)
{
    uint64_t interval = periodic->options->interval;
    if (!interval)
        return NEVER;
    if (periodic->next_interval && now >= periodic->next_interval)
        writer_submit(periodic->writer, recording_for_files(periodic), TRIGGER_INTERVAL);
    periodic->next_interval = now + interval - (now - periodic->lifecycle->profiling_at) % interval;
    return periodic->next_interval;
}

uint64_t periodic_run(struct periodic *periodic)
{
    uint64_t due = process_table_poll(periodic->processes), now = clock_now();
    if (periodic->server && can_record(periodic->lifecycle) &&
        server_wants_recording(periodic->server))
        due = min_u64(due, answer_scrape(periodic));
    if (periodic->lifecycle->phase != PHASE_PROFILING)
        return due;
    if (periodic->options->is_hands_off)
        hands_off_check_coverage(periodic->processes, &periodic->coverage_due);
    if (!periodic->scraped_threads) /* it points to processes that may have ended since */
        merger_poll(periodic->merger, periodic->creations);
    memory_guard_check(&periodic->guard, periodic->processes, now);
    due = min_u64(due, watch_memory(periodic, now));
    return min_u64(due, write_at_intervals(periodic, now));
}
