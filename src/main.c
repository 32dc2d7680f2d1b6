#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "report/reporter.h"
#include "session/session.h"

enum {
    EXIT_PROFILED = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_TARGET_KILLED = 4,
    EXIT_FAILED_WITH_COMMAND = 125,
};

/* Or else the next file that we open would get our messages. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* Returns how many figures are over their budgets, or -errno. */
static int publish(struct session *session, struct reporter *reporter)
{
    struct recording *recording = session_capture(session);
    struct failure *why = &session->failure;
    int result = reporter_publish(reporter, recording, TRIGGER_END, why);
    if (result >= 0 && session->options->budgets.all.count && !recording->run.has_profiled)
        result = remedy(
            why, fail(why, ENODATA, "nothing was profiled, so the budgets cannot be checked"),
            "The warnings above say why.");
    recording_destroy(recording);
    return result;
}

static int status_of(const struct session *session, int result)
{
    if (result < 0)
        return session->options->command ? EXIT_FAILED_WITH_COMMAND : EXIT_FAILED;
    if (session->target_killed)
        return EXIT_TARGET_KILLED;
    if (session->command.status)
        return session->command.status;
    return result > 0 ? session->options->error_status : EXIT_PROFILED;
}

static int profile(const struct options *options)
{
    struct profile_settings settings = {options->type, options->with_peak, &options->wrappers,
                                        &options->budgets};
    struct reporter *reporter = reporter_create(settings, options->outputs.items,
                                                options->outputs.count, options->per_process);
    struct session session;
    int result = session_run(&session, options, reporter);
    signals_allow_quitting(!session.command.pid);
    session_settle(&session);
    if (result == 0 && options->dry_run)
        log_print("Nothing stands in the way of an attach.");
    else if (result == 0 && session.armed) /* or else the command could not run */
        result = publish(&session, reporter);
    if (result < 0)
        log_failure(&session.failure);
    command_wait(&session.command, &session.signals);

    int status = status_of(&session, result);
    reporter_destroy(reporter);
    session_release(&session);
    return status;
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    struct options options;
    struct failure why;
    int status = EXIT_PROFILED;
    if (options_parse(argc, argv, &options, &why) < 0) {
        log_failure(&why);
        status = EXIT_USAGE;
    } else if (options.action == ACTION_HELP) {
        options_print_help(stdout);
    } else if (options.action == ACTION_VERSION) {
        puts("cmemprof-attach " CMEMPROF_VERSION);
    } else {
        log_set_level(options.log_level);
        status = profile(&options);
    }
    options_release(&options);
    return status;
}
