#include "session/stacks.h"

#include <errno.h>

#include "base/bus_error.h"
#include "base/clock.h"
#include "base/log_queue.h"
#include "report/reporter.h"
#include "report/thread_profile.h"
#include "runtime/descriptors.h"
#include "runtime/signals.h"
#include "session/named_target.h"
#include "session/threads/deadlocks.h"
#include "session/threads/paused_threads.h"
#include "session/threads/thread_reader.h"
#include "target/core/core_file.h"
#include "target/core/core_modules.h"
#include "unwind/unwinder.h"

#define VERB "read the stacks of"

/* The recording's modules must still be there. */
static int publish(const struct options *options, struct recording *recording, uint64_t start,
                   struct failure *why)
{
    struct reporter *reporter = reporter_create(
        (struct profile_settings){0}, options->outputs.items, options->outputs.count, false);
    recording->run.duration = clock_now() - start;
    int result = reporter_publish(reporter, recording, TRIGGER_END, why);
    reporter_destroy(reporter);
    return result;
}

static const struct module *find_executable(const recorded_threads *threads)
{
    VEC_EACH (thread, threads) {
        for (size_t i = 0; i < thread->stack.depth; i++) {
            const struct module *module = thread->stack.frames[i].module;
            if (module && module->is_main)
                return module;
        }
    }
    return NULL;
}

/* No signal may end or stop us while the process is stopped, and our terminal must not hold it up.
 */
static int read_process(struct module_store *store, struct recording *recording,
                        struct failure *why)
{
    struct recorded_process *process = recording->processes.items;
    struct signals *signals = NULL;
    int result = signals_open(&signals, why);
    if (result == 0 && log_queue_start() < 0)
        log_set_level(LOG_QUIET);
    if (result == 0)
        result = paused_threads_read(process->info.pid, store, &process->threads,
                                     &recording->run.warnings, why);
    process->executable = find_executable(&process->threads);
    log_queue_allow_waiting();
    signals_allow_quitting(true);
    signals_destroy(signals);
    return result < 0 ? failure_wrap(why, result, "cannot " VERB " %d (%s)", process->info.pid,
                                     process->info.name)
                      : 0;
}

static int dump_process(const struct options *options, struct recording *recording,
                        struct failure *why)
{
    uint64_t start = clock_now();
    struct process_info *info = &recording->processes.items[0].info;
    int result = named_target_find_process(options, true, VERB, info, why);
    if (result == -EBUSY)
        remedy(why, result,
               "A process can have only one tracer. Detach that first; or if it is cmemprof-attach "
               "with --listen, fetch its /debug/pprof/goroutine?debug=2.");
    if (result == 0)
        result = named_target_check_outputs(options, info, why);
    if (result < 0)
        return result;
    struct module_store *store = module_store_create(&options->debug_search);
    result = read_process(store, recording, why);
    if (result == 0)
        result = publish(options, recording, start, why);
    module_store_destroy(store);
    return result;
}

struct core_unwinding {
    struct unwinder *unwinder;
    struct stack stack;
};

static const struct stack *unwind(void *context, const struct unwind_request *request)
{
    struct core_unwinding *unwinding = context;
    unwinder_unwind(unwinding->unwinder, request, &unwinding->stack);
    return &unwinding->stack;
}

/* The first thread of a core file is the one that got the signal. */
static void read_core(struct reader *core, const module_list *modules,
                      struct recorded_process *process)
{
    struct address_space *space = address_space_of_core(core, modules);
    struct core_unwinding unwinding = {.unwinder = unwinder_create(space, NULL, NULL)};
    struct thread_reader reader = {process->info.pid, space, unwind, .context = &unwinding};
    VEC_EACH (thread, &core_file_notes(core)->threads)
        VEC_PUSH(&process->threads,
                 thread_reader_read_still(&reader, thread->tid, &thread->registers));
    deadlocks_find(&process->threads, !core->is_damaged && !core_file_missing_bytes(core));
    process->executable = address_space_executable(space);
    if (process->info.ending.known)
        process->info.crashed_thread = process->threads.items[0].info.tid;
    unwinder_destroy(unwinding.unwinder);
    address_space_destroy(space);
}

static int dump_open_core(const struct options *options, struct reader *core,
                          struct recording *recording, struct failure *why)
{
    uint64_t start = clock_now();
    struct recorded_process *process = recording->processes.items;
    struct warnings *warnings = &recording->run.warnings;
    named_target_describe_core(options, core, &process->info, warnings);
    if (!core_file_notes(core)->threads.count)
        return remedy(
            why,
            fail(why, ENODATA, "cannot read %.400s: it has no thread's registers", options->core),
            "It is damaged or truncated. Make it again, with ulimit -c unlimited and "
            "enough room on the disk.");
    if (core->is_damaged)
        warnings_add(warnings, "the core file is damaged, so threads and frames may be missing");
    struct core_modules modules;
    int result = core_modules_load(&modules, core, options->executable, &options->debug_search,
                                   "Stacks may end in it", warnings, why);
    if (result == 0)
        result = named_target_check_outputs(options, &process->info, why);
    if (result == 0) {
        core_modules_add_vdso(&modules, core);
        read_core(core, &modules.list, process);
        result = publish(options, recording, start, why);
    }
    core_modules_release(&modules);
    return result;
}

static int dump_core(const struct options *options, struct recording *recording,
                     struct failure *why)
{
    struct reader *core = NULL;
    int result = core_file_open(options->core, &core, why);
    if (result == 0)
        result = dump_open_core(options, core, recording, why);
    reader_destroy(core);
    return result;
}

int stacks_run(const struct options *options, struct failure *why)
{
    descriptors_raise_limit();
    bus_error_guard();
    struct recording *recording = thread_dump_create();
    recording->run.is_of_core = options->core != NULL;
    VEC_PUSH(&recording->processes, {0});
    int result =
        options->core ? dump_core(options, recording, why) : dump_process(options, recording, why);
    recording_destroy(recording);
    return result;
}
