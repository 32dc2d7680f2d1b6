#include <fcntl.h>
#include <unistd.h>

#include "report/report.h"
#include "session.h"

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

static int publish(struct session *session)
{
    const struct options *options = session->options;
    struct snapshot *snapshot = session_snapshot(session);
    signals_allow_quitting(!session->command.pid);
    int result = report_publish(snapshot, &session->run, options->outputs.items,
                                options->outputs.count, &session->failure);
    snapshot_destroy(snapshot);
    return result;
}

static int profile(const struct options *options)
{
    struct session session;
    int result = session_run(&session, options);
    if (result == 0 && options->dry_run)
        log_print("Nothing stands in the way of an attach.");
    else if (result == 0)
        result = publish(&session);
    if (result < 0)
        log_failure(&session.failure);
    command_wait(&session.command, &session.signals);

    int status = session.target_killed ? EXIT_TARGET_KILLED : session.command.status;
    if (result < 0)
        status = options->command ? EXIT_FAILED_WITH_COMMAND : EXIT_FAILED;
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
