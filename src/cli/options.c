/* Parses the command line with getopt_long(). */
#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "cli/specs.h"
#include "cli/validate.h"

#define DEFAULT_ERROR_STATUS 3

/* What getopt_long() returns for the option. */
static int code_of(size_t index)
{
    return SPECS[index].letter ? SPECS[index].letter : UCHAR_MAX + 1 + (int)index;
}

static const struct option_spec *spec_of(int code)
{
    for (size_t i = 0; i < SPEC_COUNT; i++) {
        if (code_of(i) == code)
            return &SPECS[i];
    }
    return NULL;
}

struct getopt_tables {
    char letters[2 * MAX_SPECS + 3];
    struct option names[MAX_SPECS + 1];
};

enum {
    GETOPT_NON_OPTION = 1,
    GETOPT_MISSING_VALUE = ':',
};

static struct getopt_tables make_getopt_tables(void)
{
    struct getopt_tables tables = {.letters = "-:"}; /* asks for the two codes above */
    char *end = strchr(tables.letters, '\0');
    for (size_t i = 0; i < SPEC_COUNT; i++) {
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
    if (code == GETOPT_NON_OPTION)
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
        .breakpoints = &PROBE_FAST,
        .log_level = LOG_NORMAL,
        .type = SAMPLE_TYPE_COUNT,
        .error_status = DEFAULT_ERROR_STATUS,
    };
    int result = read_words(argc, argv, options, why);
    if (result < 0 || options->action != ACTION_PROFILE)
        return result;
    return options_validate(options, why);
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
