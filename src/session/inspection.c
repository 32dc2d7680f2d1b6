#include "session/inspection.h"

#include <errno.h>

#include "base/bus_error.h"
#include "base/log_queue.h"
#include "hooks/main_allocator.h"
#include "procfs/access.h"
#include "procfs/memory_usage.h"
#include "procfs/process.h"
#include "runtime/descriptors.h"
#include "session/heaps/attendant.h"
#include "session/heaps/live_heap.h"
#include "session/named_target.h"
#include "target/address_space.h"
#include "target/core/core_file.h"
#include "target/core/core_modules.h"
#include "target/process_reader.h"

struct inspection {
    const struct options *options;
    struct run_info *run;
    struct process_info *info;
    struct reader *reader;
    struct signals *signals;
    struct attendant attendant;
    struct progress progress;
};

/* From now on Ctrl-C cancels the work. Before, nothing is known, and it just ends us. */
static int begin_work(struct inspection *inspection, struct failure *why)
{
    int result = signals_open(&inspection->signals, why);
    if (result < 0)
        return result;
    inspection->attendant.signals = inspection->signals;
    inspection->progress = attendant_progress(&inspection->attendant, NEVER);
    return 0;
}

/* ---- A running process */

static int survey_process(struct inspection *inspection, const module_list *modules,
                          struct failure *why)
{
    struct live_heap heap = {inspection->info->pid, inspection->reader,
                             main_allocator_of_modules(modules), modules,
                             .checks_leaks = inspection->options->checks_leaks};
    int result = begin_work(inspection, why);
    if (result == 0 && inspection->options->pauses) {
        if (log_queue_start() < 0)
            log_set_level(LOG_QUIET); /* a paused process must not wait for our terminal */
        result = live_heap_pause(&heap, why);
    }
    if (result == 0)
        inspection->info->findings =
            live_heap_survey(&heap, &inspection->progress, &inspection->info->memory);
    log_queue_allow_waiting();
    if (heap.outcome.has_cut_call_short)
        warnings_add(&inspection->run->warnings, SHORT_CALL_WARNING);
    if (result == 0 && !inspection->info->memory.was_made)
        return fail(why, ESRCH, "it ended, or called exec, while it was read");
    return result;
}

static int read_process(struct inspection *inspection, struct failure *why)
{
    pid_t pid = inspection->info->pid, tid = procfs_live_thread(pid);
    int result = process_reader_open(pid, tid ? tid : pid, &inspection->reader);
    if (result < 0)
        return access_explain_reading("/proc", pid, -result, why);
    struct module_store *store = module_store_create(&inspection->options->debug_search);
    struct address_space *space = address_space_create(store);
    address_space_use_handle(space, process_reader_handle(inspection->reader));
    address_space_read_mappings(space, inspection->reader->tid);
    address_space_update_modules(space);
    modules_warn_of_unreadable(address_space_modules(space), &inspection->run->warnings);
    result = survey_process(inspection, address_space_modules(space), why);
    address_space_destroy(space);
    module_store_destroy(store);
    return result;
}

static int inspect_process(struct inspection *inspection, struct failure *why)
{
    struct process_info *info = inspection->info;
    bool stops = inspection->options->checks_leaks || inspection->options->pauses;
    int result = named_target_find_process(inspection->options, stops, "inspect", info, why);
    if (result == 0)
        result = named_target_check_outputs(inspection->options, inspection->info, why);
    if (result < 0)
        return result;
    result = read_process(inspection, why);
    return result < 0 ? failure_wrap(why, result, "cannot inspect %d (%s)", info->pid, info->name)
                      : 0;
}

/* ---- A core file */

static int copy_core_threads(void *context, thread_state_list *threads, struct failure *why)
{
    thread_states_copy(&core_file_notes(context)->threads, threads);
    return threads->count ? 0 : fail(why, ENODATA, "the core file has no thread's registers");
}

static void survey_core(struct inspection *inspection, const module_list *modules)
{
    struct survey_request request = {
        .reader = inspection->reader,
        .allocator = main_allocator_of_modules(modules),
        .modules = modules,
        .progress = &inspection->progress,
        .memory = memory_room_half(memory_room_read(0)),
        .checks_leaks = inspection->options->checks_leaks,
        .stands_still = true,
        .read_threads = copy_core_threads,
        .context = inspection->reader,
    };
    struct survey *survey = survey_run(&request);
    inspection->info->memory = survey_account(survey);
    inspection->info->findings = survey_finish(survey);
}

static int inspect_core(struct inspection *inspection, struct failure *why)
{
    const struct options *options = inspection->options;
    int result = core_file_open(options->core, &inspection->reader, why);
    if (result < 0)
        return result;
    named_target_describe_core(options, inspection->reader, inspection->info,
                               &inspection->run->warnings);
    struct core_modules modules;
    result = core_modules_load(
        &modules, inspection->reader, options->executable, &options->debug_search,
        "Its variables may be missing from the holders", &inspection->run->warnings, why);
    if (result == 0)
        result = named_target_check_outputs(inspection->options, inspection->info, why);
    if (result == 0)
        result = begin_work(inspection, why);
    if (result == 0)
        survey_core(inspection, &modules.list);
    core_modules_release(&modules);
    return result;
}

/* ---- Either */

static struct recording *create_recording(const struct options *options)
{
    struct recording *recording = xzalloc(1, sizeof *recording);
    recording->run = (struct run_info){
        .breakpoints = "none",
        .is_inspection = true,
        .is_of_core = options->core != NULL,
        .checks_leaks = options->checks_leaks,
        .has_frees = true,
        .has_sizes = true,
        .started = clock_read(CLOCK_REALTIME),
        .has_profiled = true,
    };
    VEC_PUSH(&recording->processes, {.info.was_profiled = true});
    return recording;
}

int inspection_run(const struct options *options, struct recording **recording, struct failure *why)
{
    uint64_t start = clock_now();
    descriptors_raise_limit();
    bus_error_guard();
    *recording = create_recording(options);
    struct run_info *run = &(*recording)->run;
    struct inspection inspection = {options, run, .info = &(*recording)->processes.items[0].info};
    int result = options->core ? inspect_core(&inspection, why) : inspect_process(&inspection, why);
    attendant_finish(&inspection.attendant);
    run->duration = clock_now() - start;
    snprintf(run->end_reason, sizeof run->end_reason, "the inspection %s",
             progress_has_stopped(&inspection.progress) ? "was cancelled" : "was complete");
    signals_allow_quitting(true);
    signals_destroy(inspection.signals);
    reader_destroy(inspection.reader);
    return result;
}
