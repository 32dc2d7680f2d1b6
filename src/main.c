/* Runs the command or the session, writes the last profile and picks the exit status. */
#include <errno.h>

#include "base/log_queue.h"
#include "report/reporter.h"
#include "runtime/descriptors.h"
#include "session/inspection.h"
#include "session/saved_report.h"
#include "session/session.h"
#include "session/stacks.h"

enum {
    EXIT_PROFILED = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_TARGET_KILLED = 4,
    EXIT_FAILED_WITH_COMMAND = 125,
};

/* Leaks are found without any hook, so even in a static program that is stripped. */
static bool can_check_budgets(const struct budgets *budgets, const struct recording *recording)
{
    bool has_leak_verdict = false;
    VEC_EACH (process, &recording->processes) {
        const struct heap_findings *findings = process->info.findings;
        has_leak_verdict |= findings && findings->leaks.verdict != LEAKS_UNDECIDED;
    }
    VEC_EACH (budget, &budgets->all) {
        if (!recording->run.has_profiled &&
            !(sample_type_is_of_leaks(budget->type) && has_leak_verdict))
            return false;
    }
    return true;
}

/* Returns how many figures are over their budgets, or -errno. */
static int publish(const struct options *options, const struct session *session,
                   struct reporter *reporter, struct failure *why)
{
    struct recording *recording = session_recording(session);
    if (!recording) /* the command could not be run, and has said so */
        return 0;
    int result = reporter_publish(reporter, recording, TRIGGER_END, why);
    if (result >= 0 && !can_check_budgets(&options->budgets, recording))
        result = remedy(
            why, fail(why, ENODATA, "nothing was profiled, so the budgets cannot be checked"),
            "The warnings above say why.");
    recording_destroy(recording);
    return result;
}

/* `result` is as publish() gives it. */
static int exit_status(const struct options *options, int result, bool target_killed,
                       int command_status)
{
    if (result < 0)
        return options->command ? EXIT_FAILED_WITH_COMMAND : EXIT_FAILED;
    if (target_killed)
        return EXIT_TARGET_KILLED;
    if (command_status)
        return command_status;
    return result > 0 ? options->error_status : EXIT_PROFILED;
}

static struct reporter *create_reporter(const struct options *options)
{
    struct profile_settings settings = {
        .default_type = options->type,
        .peak_in_pprof = options->with_peak,
        .suppressions = options->suppressions,
        .wrappers = &options->wrappers,
        .budgets = &options->budgets,
        .baseline = options->baseline,
    };
    return reporter_create(settings, options->outputs.items, options->outputs.count,
                           options->per_process);
}

static int inspect(const struct options *options)
{
    struct reporter *reporter = create_reporter(options);
    struct recording *recording = NULL;
    struct failure why;
    int result = inspection_run(options, &recording, &why);
    if (result == 0)
        result = reporter_publish(reporter, recording, TRIGGER_END, &why);
    if (result < 0)
        log_failure(&why);
    recording_destroy(recording);
    reporter_destroy(reporter);
    return exit_status(options, result, false, 0);
}

static int profile(const struct options *options)
{
    struct reporter *reporter = create_reporter(options);
    struct session *session = session_create(options, reporter);
    struct failure why;
    int result = session_run(session, &why);
    if (result == 0 && options->dry_run)
        log_print("Nothing stands in the way of an attach.");
    else if (result == 0)
        result = publish(options, session, reporter, &why);
    if (result < 0)
        log_failure(&why);
    int command_status = session_wait_for_command(session);

    int status = exit_status(options, result, session_target_was_killed(session), command_status);
    reporter_destroy(reporter);
    session_destroy(session);
    return status;
}

/* For a command that publishes by itself. */
static int run_simply(const struct options *options,
                      int (*command)(const struct options *, struct failure *))
{
    struct failure why;
    int result = command(options, &why);
    if (result < 0)
        log_failure(&why);
    return exit_status(options, result, false, 0);
}

/* The whole file is read before anything runs, so it may also be an output. */
static int load_baseline(struct options *options, struct failure *why)
{
    if (!options->baseline_path)
        return 0;
    int result = reference_load(options->baseline_path, &options->wrappers, options->suppressions,
                                &options->debug_search, &options->baseline, why);
    if (result == 0)
        result = reference_set_budgets(options->baseline, &options->budgets, why);
    if (result == 0 && options->mode == MODE_PROFILE)
        reference_warn(options->baseline, &options->budgets);
    return result;
}

static int run(struct options *options)
{
    struct failure why;
    int result = load_baseline(options, &why);
    if (result < 0) {
        log_failure(&why);
        return exit_status(options, result, false, 0);
    }
    switch (options->mode) {
    case MODE_INSPECT:
        return inspect(options);
    case MODE_STACKS:
        return run_simply(options, stacks_run);
    case MODE_REPORT:
        return run_simply(options, saved_report_run);
    default:
        return profile(options);
    }
}

int main(int argc, char **argv)
{
    descriptors_fill_standard();
    struct options options;
    struct failure why;
    int status = EXIT_PROFILED;
    if (options_parse(argc, argv, &options, &why) < 0) {
        log_failure(&why);
        status = EXIT_USAGE;
    } else if (options.action == ACTION_HELP) {
        options_print_help(options.mode, stdout);
    } else if (options.action == ACTION_VERSION) {
        puts("cmemprof-attach " CMEMPROF_VERSION);
    } else {
        log_set_level(options.log_level);
        status = run(&options);
    }
    options_release(&options);
    log_queue_flush();
    return status;
}
