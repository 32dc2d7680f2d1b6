#include "cli/specs.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/units.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

static int set_pid(struct options *options, const char *value, struct failure *why)
{
    if (options->pid || options->process_name)
        return fail(why, EINVAL, "only one process can be profiled at a time");
    if (!strchr("0123456789+- ", value[0])) {
        options->process_name = value;
        return 0;
    }
    int64_t pid = number_parse(value, INT_MAX);
    if (pid <= 0)
        return remedy(why, fail(why, EINVAL, "'%.200s' is not a process id", value),
                      "Give a positive number, such as 4312, or the name of the process.");
    options->pid = (pid_t)pid;
    return 0;
}

static int set_duration(struct options *options, const char *value, struct failure *why)
{
    int result = units_parse_duration(value, &options->duration, why);
    if (result == 0 && options->duration == 0)
        return remedy(why, fail(why, EINVAL, "the duration must be more than zero"),
                      "Give one such as 30s, or leave the option out to profile until Ctrl-C.");
    return result;
}

int specs_add_output(struct options *options, const char *value, struct failure *why)
{
    struct destination *added;
    int result = destination_parse(value, &added, why);
    if (result < 0)
        return result;
    VEC_PUSH(&options->outputs, added);
    if (!destination_is_stdout(added))
        return 0;
    if (options->profile_on_stdout)
        return fail(why, EINVAL, "only one profile can go to stdout");
    options->profile_on_stdout = true;
    return 0;
}

static int set_rate(struct options *options, const char *value, struct failure *why)
{
    options->rate = RATE_AUTO;
    if (strcasecmp(value, "auto") == 0)
        return 0;
    int result = units_parse_size(value, &options->rate, why);
    if (result == 0 && options->rate == 0)
        result = fail(why, EINVAL, "the rate must be at least one byte");
    return result < 0
               ? remedy(why, result, "Give auto, a size such as 512K, or 1 to record every call.")
               : 0;
}

static int set_older_than(struct options *options, const char *value, struct failure *why)
{
    return units_parse_duration(value, &options->older_than, why);
}

static int set_breakpoints(struct options *options, const char *value, struct failure *why)
{
    bool trap = strcmp(value, "trap") == 0;
    if (!trap && strcmp(value, "fast") != 0)
        return remedy(why, fail(why, EINVAL, "'%.200s' is not a kind of breakpoint", value),
                      "The kinds are fast and trap.");
    options->breakpoints = trap ? &PROBE_TRAP : &PROBE_FAST;
    return 0;
}

static int add_alloc(struct options *options, const char *value, struct failure *why)
{
    return custom_add(&options->custom, ROLE_ALLOCATE, value, why);
}

static int add_free(struct options *options, const char *value, struct failure *why)
{
    return custom_add(&options->custom, ROLE_FREE, value, why);
}

static int add_wrapper(struct options *options, const char *value, struct failure *why)
{
    return wrappers_add(&options->wrappers, value, why);
}

static int add_debug_dir(struct options *options, const char *value, struct failure *why)
{
    struct stat status;
    if (stat(value, &status) < 0)
        return fail_errno(why, "cannot read %.200s", value);
    if (!S_ISDIR(status.st_mode))
        return remedy(why, fail(why, ENOTDIR, "%.200s is not a directory", value),
                      "Give the directory that holds the debug file.");
    VEC_PUSH(&options->debug_search.directories, value);
    return 0;
}

static int set_type(struct options *options, const char *value, struct failure *why)
{
    return sample_type_parse(value, &options->type, why);
}

static int add_budget(struct options *options, const char *value, struct failure *why)
{
    return budgets_add(&options->budgets, value, why);
}

static int set_error_status(struct options *options, const char *value, struct failure *why)
{
    int64_t status = number_parse(value, UCHAR_MAX);
    if (status < 0)
        return remedy(why, fail(why, EINVAL, "'%.200s' is not an exit status", value),
                      "Give a number from 0 to 255.");
    options->error_status = (int)status;
    return 0;
}

static int set_dump_above(struct options *options, const char *value, struct failure *why)
{
    struct threshold *threshold = &options->dump_above;
    char *end;
    double number = strtod(value, &end);
    *threshold = (struct threshold){0};
    if (end[strspn(end, " ")] == '%' && !end[strspn(end, " ") + 1])
        threshold->percent = number > 0 && number <= 100 ? number : 0;
    else if (units_parse_size(value, &threshold->bytes, why) < 0)
        threshold->bytes = 0;
    if (threshold->bytes || threshold->percent > 0)
        return 0;
    return remedy(why, fail(why, EINVAL, "'%.200s' is neither a size nor a percentage", value),
                  "Write it like 2G for the RSS, or 80%% of the cgroup's limit.");
}

static int set_endpoint(struct options *options, const char *value, struct failure *why)
{
    return endpoint_parse(value, &options->endpoint, why);
}

static int set_interval(struct options *options, const char *value, struct failure *why)
{
    int result = units_parse_duration(value, &options->interval, why);
    if (result == 0 && options->interval < SHORTEST_INTERVAL)
        return remedy(why,
                      fail(why, EINVAL, "the interval must be at least %s",
                           units_duration(SHORTEST_INTERVAL).text),
                      "Give one such as 30s.");
    return result;
}

static void add_peak(struct options *options)
{
    options->with_peak = true;
}

static void follow_forks(struct options *options)
{
    options->follows_forks = options->follow_was_given = true;
}

static void follow_no_forks(struct options *options)
{
    options->follows_forks = false;
    options->follow_was_given = true;
}

static void write_per_process(struct options *options)
{
    options->per_process = true;
}

static void use_debuginfod(struct options *options)
{
    options->debug_search.debuginfod = true;
}

static void ask_for_dry_run(struct options *options)
{
    options->dry_run = true;
}

static void trust_seccomp(struct options *options)
{
    options->trust_seccomp = true;
}

static void be_quiet(struct options *options)
{
    options->log_level = LOG_QUIET;
}

static void be_verbose(struct options *options)
{
    options->log_level = LOG_VERBOSE;
}

static void ask_for_help(struct options *options)
{
    options->action = ACTION_HELP;
}

static void ask_for_version(struct options *options)
{
    options->action = ACTION_VERSION;
}

const struct option_spec SPECS[] = {
    {'p', "pid",
     "the process; a thread's id means its process; a\n"
     "name works if just one process has it",
     .value = "PID", .set = set_pid},
    {'d', "duration",
     "stop after 30s, 1m30s, 500ms, 1.5h...; a bare\n"
     "number is seconds",
     .value = "TIME", .set = set_duration},
    {'o', "output",
     "where the profile goes; repeatable; - is stdout;\n"
     "%p pid, %n name, %t UTC time; FORMAT or the\n"
     "extension is txt, json, html, svg or folded, and\n"
     "anything else is pprof\n"
     "(default " DEFAULT_OUTPUT ")",
     .value = "[FORMAT:]FILE", .set = specs_add_output},
    {'r', "rate",
     "mean bytes between samples: 4096, 64K, 1.5M...;\n"
     "1 records every call; auto (the default) takes\n"
     "about 1,000 samples a second",
     .value = "SIZE|auto", .set = set_rate},
    {0, "older-than",
     "count as in use only blocks at least this old,\n"
     "to tell a leak from work in flight",
     .value = "TIME", .set = set_older_than},
    {0, "type",
     "the sample type that reports show first\n"
     "(default inuse_space)",
     .value = "TYPE", .set = set_type},
    {0, "peak", "add peak_space to pprof files", .turn_on = add_peak},
    {0, "follow-forks",
     "profile child processes too; the default for a\n"
     "launch",
     .turn_on = follow_forks},
    {0, "no-follow-forks", "do not", .turn_on = follow_no_forks},
    {0, "per-process", "write one file for each process", .turn_on = write_per_process},
    {0, "fail-above",
     "a budget, such as inuse_space=10M or\n"
     "peak_space=1G; repeatable",
     .value = "TYPE=VALUE", .set = add_budget},
    {0, "error-exitcode", "the status for an exceeded budget, in place of 3", .value = "N",
     .set = set_error_status},
    {0, "dump-above",
     "write the outputs when the RSS passes SIZE, or\n"
     "the cgroup PERCENT of its limit (default 90%)",
     .value = "SIZE|N%", .set = set_dump_above},
    {0, "listen",
     "serve /debug/pprof/ over HTTP; the host defaults\n"
     "to loopback, and port 0 picks a free one",
     .value = "[HOST:]PORT", .set = set_endpoint},
    {0, "interval",
     "also write the outputs this often; SIGUSR1 writes\n"
     "them at once",
     .value = "TIME", .set = set_interval},
    {0, "skip", "more allocator wrappers to look through", .value = "REGEX", .set = add_wrapper},
    {0, "alloc",
     "profile this function in place of malloc's family;\n"
     "argument N (default 1) is the size, or 0 to count\n"
     "calls; repeatable",
     .value = "NAME[:size=N]", .set = add_alloc},
    {0, "free",
     "the function that releases what --alloc gave, in\n"
     "argument N (default 1); repeatable",
     .value = "NAME[:ptr=N]", .set = add_free},
    {0, "debug-dir", "where else to find debug files; repeatable", .value = "DIR",
     .set = add_debug_dir},
    {0, "debuginfod", "also fetch debug files from $DEBUGINFOD_URLS", .turn_on = use_debuginfod},
    {0, "dry-run",
     "say what would be hooked and how well it would\n"
     "unwind; change nothing",
     .turn_on = ask_for_dry_run},
    {0, "breakpoints",
     "fast (default): decide inside the process;\n"
     "trap: stop at every call, but map nothing",
     .value = "KIND", .set = set_breakpoints},
    {0, "trust-seccomp", "go on if its seccomp filter cannot be checked", .turn_on = trust_seccomp},
    {'q', "quiet", "print only errors and warnings", .turn_on = be_quiet},
    {'v', "verbose", "also print what is hooked, and other details", .turn_on = be_verbose},
    {'h', "help", "print this help", .turn_on = ask_for_help},
    {0, "version", "print the version", .turn_on = ask_for_version},
};

const size_t SPEC_COUNT = COUNT_OF(SPECS);

_Static_assert(COUNT_OF(SPECS) <= MAX_SPECS, "raise MAX_SPECS");
