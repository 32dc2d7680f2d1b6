#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/units.h"
#include "symbols/debuginfod.h"

#define DEFAULT_OUTPUT "cmemprof.%n.%p.pb.gz"
#define DEFAULT_ERROR_STATUS 3
#define SEE_HELP "See cmemprof-attach --help."

static int set_pid(struct options *options, const char *value, struct failure *why)
{
    if (options->pid || options->process_name)
        return fail(why, EINVAL, "only one process can be profiled at a time");
    if (!strchr("0123456789+- ", value[0])) {
        options->process_name = value;
        return 0;
    }
    long long pid = value[strspn(value, "0123456789")] ? 0 : strtoll(value, NULL, 10);
    if (pid <= 0 || pid > INT_MAX)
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

static int add_output(struct options *options, const char *value, struct failure *why)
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
    options->breakpoints = trap ? BREAKPOINTS_TRAP : BREAKPOINTS_FAST;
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
    return measure_parse(value, &options->type, why);
}

static int add_budget(struct options *options, const char *value, struct failure *why)
{
    return budgets_add(&options->budgets, value, why);
}

static int set_error_status(struct options *options, const char *value, struct failure *why)
{
    long status = value[0] && !value[strspn(value, "0123456789")] ? strtol(value, NULL, 10) : -1;
    if (status < 0 || status > UCHAR_MAX)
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

static void only_rehearse(struct options *options)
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

/* An option has either `value` and `set`, or `turn_on`. */
struct option_spec {
    char letter; /* or 0 */
    const char *name;
    const char *help; /* lines of at most 50 columns */
    const char *value;
    int (*set)(struct options *options, const char *value, struct failure *why);
    void (*turn_on)(struct options *options);
};

static const struct option_spec SPECS[] = {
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
     .value = "[FORMAT:]FILE", .set = add_output},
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
     "what reports show first: inuse_space (default),\n"
     "inuse_objects, alloc_space, alloc_objects or\n"
     "peak_space",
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
     .turn_on = only_rehearse},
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

/* What getopt_long() returns for the option. */
static int code_of(size_t index)
{
    return SPECS[index].letter ? SPECS[index].letter : UCHAR_MAX + 1 + (int)index;
}

static const struct option_spec *spec_of(int code)
{
    for (size_t i = 0; i < COUNT_OF(SPECS); i++) {
        if (code_of(i) == code)
            return &SPECS[i];
    }
    return NULL;
}

struct getopt_tables {
    char letters[2 * COUNT_OF(SPECS) + 3];
    struct option names[COUNT_OF(SPECS) + 1];
};

enum {
    GETOPT_STRAY_WORD = 1,
    GETOPT_MISSING_VALUE = ':',
};

static struct getopt_tables make_getopt_tables(void)
{
    struct getopt_tables tables = {.letters = "-:"}; /* asks for the two codes above */
    char *end = strchr(tables.letters, '\0');
    for (size_t i = 0; i < COUNT_OF(SPECS); i++) {
        const struct option_spec *spec = &SPECS[i];
        tables.names[i] = (struct option){spec->name, spec->value ? required_argument : no_argument,
                                          NULL, code_of(i)};
        if (spec->letter)
            *end++ = spec->letter;
        if (spec->letter && spec->value)
            *end++ = ':';
    }
    return tables;
}

static int refuse(int code, const char *word, struct failure *why)
{
    if (code == GETOPT_STRAY_WORD)
        return remedy(why, fail(why, EINVAL, "unexpected argument '%.200s'", word),
                      "Name the process with -p PID, and put a command after --.");
    const struct option_spec *spec = spec_of(optopt);
    if (spec && code == GETOPT_MISSING_VALUE)
        fail(why, EINVAL, "--%s needs a value: %s", spec->name, spec->value);
    else if (spec)
        fail(why, EINVAL, "--%s takes no value", spec->name);
    else if (optopt)
        fail(why, EINVAL, "unknown option '-%c'", optopt);
    else
        fail(why, EINVAL, "unknown option '%.200s'", word);
    return remedy(why, -EINVAL, SEE_HELP);
}

static int read_words(int argc, char **argv, struct options *options, struct failure *why)
{
    struct getopt_tables tables = make_getopt_tables();
    optind = 0; /* makes getopt_long() start afresh */
    while (options->action == ACTION_PROFILE) {
        int at = optind ? optind : 1;
        int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
        if (code == -1) {
            if (at < argc) /* it stopped at "--" */
                options->command = argv + optind;
            break;
        }
        const struct option_spec *spec = spec_of(code);
        if (!spec)
            return refuse(code, argv[at], why);
        if (spec->turn_on)
            spec->turn_on(options);
        else if (spec->set(options, optarg, why) < 0)
            return failure_wrap(why, -EINVAL, "--%s", spec->name);
    }
    return 0;
}

static int check_target(struct options *options, struct failure *why)
{
    bool has_process = options->pid || options->process_name;
    if (options->command && !options->command[0])
        return remedy(why, fail(why, EINVAL, "there is no command after --"), SEE_HELP);
    if (!has_process && !options->command)
        return remedy(
            why, fail(why, EINVAL, "no process was named"),
            "Try cmemprof-attach -p PID -d 30s, or cmemprof-attach -- COMMAND. " SEE_HELP);
    if (!has_process && options->dry_run)
        return remedy(why, fail(why, EINVAL, "--dry-run starts no command"),
                      "Start the program first, and name it with -p.");
    options->launches = !has_process;
    options->follows_forks = options->follow_was_given ? options->follows_forks : options->launches;
    return 0;
}

static int check_measure(const struct options *options, enum measure measure, struct failure *why)
{
    if (measure_needs_frees(measure) && options->custom.allocates && !options->custom.frees)
        return remedy(why,
                      fail(why, EINVAL, "%s is not known without --free", MEASURE_NAMES[measure]),
                      "Name the function that releases what --alloc gives.");
    return 0;
}

static int check_measures(struct options *options, struct failure *why)
{
    const struct custom *custom = &options->custom;
    bool frees = !custom->allocates || custom->frees,
         sizes = !custom->allocates || custom->has_sizes;
    if (options->type == MEASURE_COUNT)
        options->type =
            frees ? (sizes ? INUSE_SPACE : INUSE_OBJECTS) : (sizes ? ALLOC_SPACE : ALLOC_OBJECTS);
    options->with_peak |= options->type == PEAK_SPACE;
    int result = check_measure(options, options->with_peak ? PEAK_SPACE : options->type, why);
    VEC_EACH (budget, &options->budgets.all)
        result = result < 0 ? result : check_measure(options, budget->measure, why);
    if (result == 0 && options->older_than >= options->duration)
        return remedy(
            why,
            fail(why, EINVAL, "no block can be older than %s in a run of %s",
                 units_duration(options->older_than).text, units_duration(options->duration).text),
            "Blocks from before the attach are unknown. Make --duration a few times --older-than.");
    return result;
}

static int check_outputs(struct options *options, struct failure *why)
{
    VEC_EACH (output, &options->outputs) {
        if (options->per_process && destination_is_stream(*output))
            return remedy(
                why, fail(why, EINVAL, "--per-process cannot write to stdout, a pipe or a device"),
                "Give a file name, such as heap.%%n.%%p.pb.gz.");
    }
    return options->outputs.count ? 0 : add_output(options, DEFAULT_OUTPUT, why);
}

int options_parse(int argc, char **argv, struct options *options, struct failure *why)
{
    *options = (struct options){
        .duration = NEVER,
        .rate = RATE_AUTO,
        .log_level = LOG_NORMAL,
        .type = MEASURE_COUNT,
        .error_status = DEFAULT_ERROR_STATUS,
    };
    int result = read_words(argc, argv, options, why);
    if (result < 0 || options->action != ACTION_PROFILE)
        return result;
    if (check_target(options, why) < 0 || custom_finish(&options->custom, why) < 0 ||
        check_measures(options, why) < 0 || check_outputs(options, why) < 0)
        return -EINVAL;
    if (options->debug_search.debuginfod && debuginfod_check(why) < 0)
        return failure_wrap(why, -EINVAL, "--debuginfod");
    return 0;
}

void options_release(struct options *options)
{
    VEC_EACH (output, &options->outputs)
        destination_destroy(*output);
    VEC_FREE(&options->outputs);
    VEC_FREE(&options->debug_search.directories);
    VEC_FREE(&options->budgets.all);
    custom_release(&options->custom);
    wrappers_release(&options->wrappers);
}

static void print_option(FILE *stream, const struct option_spec *spec)
{
    enum {
        HELP_COLUMN = 30
    };
    int column =
        spec->letter ? fprintf(stream, "  -%c, ", spec->letter) : fprintf(stream, "      ");
    column += fprintf(stream, "--%s %s", spec->name, spec->value ? spec->value : "");
    for (const char *line = spec->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void options_print_help(FILE *stream)
{
    fputs("Usage: cmemprof-attach -p PID [OPTION]...\n"
          "       cmemprof-attach -p PID [OPTION]... -- COMMAND [ARGUMENT]...\n"
          "       cmemprof-attach [OPTION]... -- COMMAND [ARGUMENT]...\n"
          "\n"
          "Writes a heap profile of a running process. Stops after the duration, on\n"
          "Ctrl-C, or when the process or COMMAND ends. With -p, COMMAND (a load generator,\n"
          "a test) starts once all is ready, and is not itself profiled. Without -p,\n"
          "COMMAND and its children are profiled from their first allocation. If profiling\n"
          "ends first, COMMAND runs on, and is waited for.\n"
          "\n"
          "Options:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(SPECS); i++)
        print_option(stream, &SPECS[i]);
    fputs("\n"
          "Exit status, the first that applies:\n"
          "  2  wrong usage\n"
          "  1  profiling failed (125 with a COMMAND)\n"
          "  4  the process of -p was killed by a signal; the profile was written\n"
          "  N  COMMAND failed with status N\n"
          "  3  a budget was exceeded\n"
          "  0  a profile was written\n"
          "\n"
          "Example:\n"
          "  cmemprof-attach -p 4312 -d 30s -o heap.pb.gz\n"
          "  go tool pprof -top heap.pb.gz\n",
          stream);
}
