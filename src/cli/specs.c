#include "cli/specs.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/units.h"
#include "cli/typed.h"
#include "output/files/home.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

#define ONLY_OF_CORES                                                                              \
    "Write cmemprof-attach inspect --core FILE [--exe FILE], or the same with stacks."
#define ONE_AT_A_TIME "It reads one process: run it for each."
#define EACH_PROCESS                                                                               \
    {                                                                                              \
        [MODE_INSPECT] = ONE_AT_A_TIME, [MODE_STACKS] = ONE_AT_A_TIME                              \
    }
#define OUTPUT_HELP                                                                                \
    "%p pid, %n name, %t UTC time; FORMAT or the\n"                                                \
    "extension is txt, json, html or htm, svg, folded,\n"                                          \
    "md, or junit (.xml); anything else is pprof"
#define EXTRA_OUTPUT_HELP "also write a file; repeatable; - is stdout;\n" OUTPUT_HELP
#define BUT_IN_PROFILE(text)                                                                       \
    {                                                                                              \
        [MODE_INSPECT] = (text), [MODE_STACKS] = (text), [MODE_REPORT] = (text)                    \
    }

static int parse_pid(const char *text, pid_t *pid, struct failure *why)
{
    int64_t number = number_parse(text, INT_MAX);
    *pid = number > 0 ? (pid_t)number : 0;
    if (number > 0)
        return 0;
    if (isdigit((unsigned char)text[0]) && !text[strspn(text, "0123456789, \t\r\n")] &&
        strpbrk(text, ", \t\r\n"))
        return remedy(why, fail(why, EINVAL, "it names several processes"), ONE_PROCESS);
    bool is_missing = !text[0] || (text[0] == '-' && !isdigit((unsigned char)text[1]));
    return remedy(why, fail(why, EINVAL, "'%.200s' is not a process id", text),
                  is_missing ? "If a command such as pgrep was to give it, that found no process."
                             : "Give a positive number, such as 4312, or a process's name that "
                               "starts with no digit.");
}

static int set_pid(struct options *options, const char *value, struct failure *why)
{
    if (options->pid || options->process_name)
        return remedy(why, fail(why, EINVAL, "only one process can be profiled at a time"),
                      ONE_PROCESS);
    const char *start = units_skip_blanks(value);
    if (!strchr("0123456789+-", start[0])) {
        options->process_name = start;
        return 0;
    }
    char *text = typed_trim(value);
    int result = parse_pid(text, &options->pid, why);
    free(text);
    return result;
}

static int set_duration(struct options *options, const char *value, struct failure *why)
{
    int result = units_parse_duration(value, &options->duration, why);
    if (result == 0 && options->duration == 0)
        return remedy(why, fail(why, EINVAL, "the duration must be more than zero"),
                      "Give one such as 30s, or leave the option out to profile until Ctrl-C.");
    return result;
}

static int set_timeout(struct options *options, const char *value, struct failure *why)
{
    int result = units_parse_duration(value, &options->timeout, why);
    if (result == 0 && options->timeout == 0)
        return remedy(why, fail(why, EINVAL, "the timeout must be more than zero"),
                      "Give one such as 10min, or leave the option out.");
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
        return remedy(why, fail(why, EINVAL, "only one profile can go to stdout"),
                      "Give the others file names.");
    options->profile_on_stdout = true;
    return 0;
}

static int set_rate(struct options *options, const char *value, struct failure *why)
{
    options->rate = RATE_AUTO;
    options->rate_was_given = true;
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
    bool trap = strcasecmp(value, "trap") == 0 || strcasecmp(value, "traps") == 0;
    if (!trap && strcasecmp(value, "fast") != 0)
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
    value = *VEC_PUSH(&options->debug_search.directories, home_expand(value));
    if (stat(value, &status) < 0)
        return remedy(why, fail_errno(why, "cannot read %.200s", value),
                      "Give one directory that exists; repeat the option for more.");
    if (!S_ISDIR(status.st_mode))
        return remedy(why, fail(why, ENOTDIR, "%.200s is not a directory", value),
                      "Give the directory that holds the debug file.");
    return 0;
}

static int add_suppression(struct options *options, const char *value, struct failure *why)
{
    return suppressions_add_regex(&options->suppressions, value, why);
}

static int add_suppressions(struct options *options, const char *value, struct failure *why)
{
    char *path = home_expand(value);
    int result = suppressions_add_file(&options->suppressions, path, why);
    free(path);
    return result;
}

static int set_path(char **path, const char *value, struct failure *why)
{
    if (*path)
        return remedy(why, fail(why, EINVAL, "it was given twice"), "Give it once.");
    *path = home_expand(value);
    return 0;
}

static int set_core(struct options *options, const char *value, struct failure *why)
{
    return set_path(&options->core, value, why);
}

static int set_executable(struct options *options, const char *value, struct failure *why)
{
    return set_path(&options->executable, value, why);
}

static int set_baseline(struct options *options, const char *value, struct failure *why)
{
    return set_path(&options->baseline_path, value, why);
}

bool specs_has_type(enum mode mode, enum sample_type_id id)
{
    return mode != MODE_INSPECT || (SAMPLE_TYPES[id].kind == SAMPLE_LIVE && id != RESIDENT_SPACE);
}

static int set_type(struct options *options, const char *value, struct failure *why)
{
    char *name = typed_sample_type(value);
    int result = sample_type_parse(name, &options->type, why);
    if (options->mode != MODE_REPORT) {
        free(name);
        return result;
    }
    options->type = result < 0 ? SAMPLE_TYPE_COUNT : options->type;
    free(options->type_name);
    options->type_name = xstring(result < 0 ? value : SAMPLE_TYPES[options->type].name);
    free(name);
    return 0;
}

static int parse_budget(int (*add)(struct budgets *, const char *, struct failure *),
                        struct options *options, const char *value, struct failure *why)
{
    if (strchr(value, '=') != strrchr(value, '='))
        return remedy(why, fail(why, EINVAL, "'%.200s' is more than one TYPE=VALUE", value),
                      "Repeat the option for each budget.");
    char *budget = typed_sample_type(value);
    int result = add(&options->budgets, budget, why);
    free(budget);
    return result;
}

static int add_budget(struct options *options, const char *value, struct failure *why)
{
    return parse_budget(budgets_add, options, value, why);
}

static int add_growth_budget(struct options *options, const char *value, struct failure *why)
{
    return parse_budget(growth_budgets_add, options, value, why);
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
    if (threshold->bytes > 1 && threshold->bytes <= 100)
        log_warning("--dump-above %s is that many bytes; a share of the limit needs a %% sign",
                    value);
    if (threshold->bytes || threshold->percent > 0)
        return 0;
    return remedy(why, fail(why, EINVAL, "'%.200s' is neither a size nor a percentage", value),
                  "Write it like 2G for the RSS, or 80%% of the cgroup's limit.");
}

static int set_endpoint(struct options *options, const char *value, struct failure *why)
{
    char *endpoint = typed_endpoint(value);
    int result = endpoint_parse(endpoint, &options->endpoint, why);
    free(endpoint);
    return result;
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

static void check_leaks(struct options *options)
{
    options->checks_leaks = true;
}

static void ask_for_pause(struct options *options)
{
    options->pauses = true;
}

static void skip_walk(struct options *options)
{
    options->skips_walk = true;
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

static void keep_hands_off(struct options *options)
{
    options->is_hands_off = true;
}

static void await_process(struct options *options)
{
    options->awaits_process = true;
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
    {'p', .name = "pid",
     "the process; a thread's id means its process; a\n"
     "name works if just one process has it",
     .value = "PID", .set = set_pid, .is_verbatim = true, .scope = FOR_ALL & ~FOR_REPORT},
    {0, .name = "wait",
     "with -p NAME: wait until such a process runs; of\n"
     "several, take the oldest",
     .turn_on = await_process},
    {0, .name = "core", "a core file, from the kernel or from gcore", .value = "FILE",
     .set = set_core, .is_verbatim = true, .scope = FOR_INSPECT | FOR_STACKS,
     .instead = {[MODE_PROFILE] = ONLY_OF_CORES, [MODE_REPORT] = ONLY_OF_CORES}},
    {0, .name = "exe", "the core's program, if it is no longer at its path", .value = "FILE",
     .set = set_executable, .is_verbatim = true, .scope = FOR_INSPECT | FOR_STACKS,
     .instead = {[MODE_PROFILE] = ONLY_OF_CORES, [MODE_REPORT] = ONLY_OF_CORES}},
    {'d', .name = "duration",
     "stop after 30s, 1m30s, 500ms, 5min, 1.5h, 2d...;\n"
     "a bare number is seconds",
     .value = "TIME", .set = set_duration},
    {0, .name = "timeout",
     "for a launch that runs this long: report every\n"
     "thread's stack, end all its processes, exit 124",
     .value = "TIME", .set = set_timeout},
    {'o', .name = "output",
     "where the profile goes; repeatable; - is stdout;\n" OUTPUT_HELP "\n"
     "(default " DEFAULT_OUTPUT ")",
     .value = "[FORMAT:]FILE", .set = specs_add_output, .is_verbatim = true, .scope = FOR_ALL,
     .help_in = BUT_IN_PROFILE(EXTRA_OUTPUT_HELP)},
    {'r', .name = "rate",
     "mean bytes between samples: 4096, 64K, 1.5M...;\n"
     "1 records every call; auto (the default) takes\n"
     "about 1,000 samples a second",
     .value = "SIZE|auto", .set = set_rate},
    {0, .name = "leaks",
     "at the end, say which blocks nothing points to; a\n"
     "launch then defaults to -r 1 and leaked_space",
     .turn_on = check_leaks, .scope = FOR_PROFILE | FOR_INSPECT,
     .help_in[MODE_INSPECT] = "say which blocks nothing points to; this stops\n"
                              "the process about twice, for milliseconds"},
    {0, .name = "pause",
     "keep the process stopped while its heap is read,\n"
     "for an exact answer",
     .turn_on = ask_for_pause, .scope = FOR_PROFILE | FOR_INSPECT},
    {0, .name = "no-walk",
     "do not read the allocator's structures at either\n"
     "end of an attach, or for a scrape",
     .turn_on = skip_walk,
     .instead[MODE_INSPECT] = "Leave it out: reading the heap is all that inspect does."},
    {0, .name = "older-than",
     "count as in use only blocks at least this old,\n"
     "to tell a leak from work in flight",
     .value = "TIME", .set = set_older_than},
    {0, .name = "type",
     "the sample type that reports show first\n"
     "(default inuse_space); resident_space has mmap too",
     .value = "TYPE", .set = set_type, .scope = FOR_HEAPS,
     .help_in[MODE_INSPECT] = "the sample type that reports show first\n"
                              "(default inuse_space)",
     .help_in[MODE_REPORT] = "the sample type that reports show first\n"
                             "(default: the one that the file names)"},
    {0, .name = "peak", "add peak_space to pprof files", .turn_on = add_peak},
    {0, .name = "follow-forks",
     "profile child processes too; the default for a\n"
     "launch",
     .turn_on = follow_forks, .instead = EACH_PROCESS},
    {0, .name = "no-follow-forks", "do not", .turn_on = follow_no_forks},
    {0, .name = "per-process", "write one file for each process", .turn_on = write_per_process,
     .instead = EACH_PROCESS},
    {0, .name = "fail-above",
     "a budget, such as inuse_space=10M or\n"
     "peak_space=1G; repeatable",
     .value = "TYPE=VALUE", .set = add_budget, .scope = FOR_HEAPS,
     .help_in[MODE_INSPECT] = "a budget, such as inuse_space=1G or\n"
                              "leaked_space=0; repeatable"},
    {0, .name = "baseline", "show the change since that saved profile", .value = "FILE",
     .set = set_baseline, .is_verbatim = true, .scope = FOR_HEAPS},
    {0, .name = "fail-growth",
     "a budget on that change, such as inuse_space=5%\n"
     "or peak_space=10M; repeatable",
     .value = "TYPE=SIZE|N%", .set = add_growth_budget, .scope = FOR_HEAPS,
     .help_in[MODE_INSPECT] = "a budget on that change, such as inuse_space=5%\n"
                              "or leaked_space=1M; repeatable"},
    {0, .name = "suppress",
     "leave stacks with such a function, file or module\n"
     "out of the budgets, and list them apart;\n"
     "repeatable",
     .value = "REGEX", .set = add_suppression, .is_verbatim = true, .scope = FOR_HEAPS,
     .help_in[MODE_INSPECT] = "leave blocks with such a holder or kind out of the\n"
                              "budgets, and list them apart; repeatable"},
    {0, .name = "suppressions",
     "the same for each leak:PATTERN line of a\n"
     "LeakSanitizer file; repeatable",
     .value = "FILE", .set = add_suppressions, .is_verbatim = true, .scope = FOR_HEAPS},
    {0, .name = "error-exitcode", "the status for an exceeded budget, in place of 3", .value = "N",
     .set = set_error_status, .scope = FOR_HEAPS},
    {0, .name = "dump-above",
     "write the outputs when the RSS passes SIZE, or\n"
     "the cgroup PERCENT of its limit (default 90%)",
     .value = "SIZE|N%", .set = set_dump_above},
    {0, .name = "listen",
     "serve /debug/pprof/ over HTTP; the host defaults\n"
     "to loopback, and port 0 picks a free one",
     .value = "[HOST:]PORT", .set = set_endpoint},
    {0, .name = "interval",
     "also write the outputs this often; SIGUSR1 writes\n"
     "them at once",
     .value = "TIME", .set = set_interval},
    {0, .name = "skip", "more allocator wrappers to look through", .value = "REGEX",
     .set = add_wrapper, .is_verbatim = true, .scope = FOR_PROFILE | FOR_REPORT,
     .instead[MODE_INSPECT] = "Leave it out: inspect shows holders, and no call stacks."},
    {0, .name = "alloc",
     "profile this function in place of malloc's family;\n"
     "argument N (default 1) is the size, or 0 to count\n"
     "calls; repeatable",
     .value = "NAME[:size=N]", .set = add_alloc},
    {0, .name = "free",
     "the function that releases what --alloc gave, in\n"
     "argument N (default 1); repeatable",
     .value = "NAME[:ptr=N]", .set = add_free},
    {0, .name = "debug-dir", "where else to find debug files; repeatable", .value = "DIR",
     .set = add_debug_dir, .is_verbatim = true, .scope = FOR_ALL},
    {0, .name = "debuginfod", "also fetch debug files from $DEBUGINFOD_URLS",
     .turn_on = use_debuginfod, .scope = FOR_ALL},
    {0, .name = "dry-run",
     "say what would be hooked or missed, and how well\n"
     "it would unwind; change nothing",
     .turn_on = ask_for_dry_run},
    {0, .name = "breakpoints",
     "fast (default): decide inside the process;\n"
     "trap: stop at every call, but map nothing",
     .value = "KIND", .set = set_breakpoints},
    {0, .name = "hands-off",
     "with -p: trace only while code is being changed,\n"
     "so threads, signals and forks cost nothing; gives\n"
     "up the crash stack, the exit status and children",
     .turn_on = keep_hands_off},
    {0, .name = "trust-seccomp", "go on if its seccomp filter cannot be checked",
     .turn_on = trust_seccomp},
    {'q', .name = "quiet", "print only errors and warnings", .turn_on = be_quiet, .scope = FOR_ALL,
     .help_in = BUT_IN_PROFILE("print only the report, errors and warnings")},
    {'v', .name = "verbose", "also print what is hooked, and other details", .turn_on = be_verbose,
     .scope = FOR_ALL,
     .help_in = {[MODE_INSPECT] = "also print how long each stop took",
                 [MODE_STACKS] = "also print how long the stop took",
                 [MODE_REPORT] = "also print details"}},
    {'h', .name = "help", "print this help", .turn_on = ask_for_help, .scope = FOR_ALL},
    {0, .name = "version", "print the version", .turn_on = ask_for_version, .scope = FOR_ALL},
};

const size_t SPEC_COUNT = COUNT_OF(SPECS);

_Static_assert(COUNT_OF(SPECS) <= MAX_SPECS, "raise MAX_SPECS");
