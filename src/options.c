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
     "where the gzipped pprof profile goes; repeatable;\n"
     "- is stdout; %p pid, %n name, %t UTC time\n"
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

int options_parse(int argc, char **argv, struct options *options, struct failure *why)
{
    *options = (struct options){
        .duration = NEVER,
        .rate = RATE_AUTO,
        .log_level = LOG_NORMAL,
    };
    int result = read_words(argc, argv, options, why);
    if (result < 0 || options->action != ACTION_PROFILE)
        return result;

    if (options->command && !options->command[0])
        return remedy(why, fail(why, EINVAL, "there is no command after --"), SEE_HELP);
    bool has_process = options->pid || options->process_name;
    if (options->command && !has_process)
        return remedy(why, fail(why, EINVAL, "a command needs -p: it is not itself profiled"),
                      "Start the program first, then attach to it with -p PID.");
    if (!has_process)
        return remedy(why, fail(why, EINVAL, "no process was named"),
                      "Try cmemprof-attach -p PID -d 30s. " SEE_HELP);
    if (options->older_than >= options->duration)
        return remedy(
            why,
            fail(why, EINVAL, "no block can be older than %s in a run of %s",
                 units_duration(options->older_than).text, units_duration(options->duration).text),
            "Blocks from before the attach are unknown. Make --duration a few times --older-than.");
    if (options->debug_search.debuginfod && debuginfod_check(why) < 0)
        return failure_wrap(why, -EINVAL, "--debuginfod");
    if (custom_finish(&options->custom, why) < 0)
        return -EINVAL;
    return options->outputs.count ? 0 : add_output(options, DEFAULT_OUTPUT, why);
}

void options_release(struct options *options)
{
    VEC_EACH (output, &options->outputs)
        destination_destroy(*output);
    VEC_FREE(&options->outputs);
    VEC_FREE(&options->debug_search.directories);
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
          "\n"
          "Attaches to a running process and writes a pprof profile of its heap. Stops\n"
          "after the duration, on Ctrl-C, or when the process or COMMAND ends. COMMAND (a\n"
          "load generator, a test) starts once all is ready, and is not itself profiled.\n"
          "If profiling ends first, COMMAND runs on, and is waited for.\n"
          "\n"
          "Options:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(SPECS); i++)
        print_option(stream, &SPECS[i]);
    fputs("\n"
          "Exit status, the first that applies:\n"
          "  2  wrong usage\n"
          "  1  profiling failed (125 with a COMMAND)\n"
          "  4  the process was killed by a signal; the profile was written\n"
          "  N  COMMAND failed with status N\n"
          "  0  a profile was written\n"
          "\n"
          "Example:\n"
          "  cmemprof-attach -p 4312 -d 30s -o heap.pb.gz\n"
          "  go tool pprof -top heap.pb.gz\n",
          stream);
}
