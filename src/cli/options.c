/* Parses the command line with getopt_long(). */
#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/number.h"
#include "cli/specs.h"
#include "cli/typed.h"
#include "cli/validate.h"
#include "output/files/home.h"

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

/* getopt_long() takes any unique prefix of a name. Scripts may use these, which newer options have
 * made ambiguous. */
static const struct {
    const char *prefix, *name;
} KEPT_PREFIXES[] = {
    {"e", "error-exitcode"},    {"l", "listen"},
    {"n", "no-follow-forks"},   {"no", "no-follow-forks"},
    {"no-", "no-follow-forks"}, {"s", "skip"},
    {"b", "breakpoints"},       {"fa", "fail-above"},
    {"fai", "fail-above"},      {"fail", "fail-above"},
    {"fail-", "fail-above"},    {"h", "help"},
};

struct getopt_tables {
    char letters[2 * MAX_SPECS + 3];
    struct option names[MAX_SPECS + COUNT_OF(KEPT_PREFIXES) + 1];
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
        for (size_t kept = 0; kept < COUNT_OF(KEPT_PREFIXES); kept++) {
            if (strcmp(KEPT_PREFIXES[kept].name, spec->name) != 0)
                continue;
            tables.names[SPEC_COUNT + kept] = tables.names[i];
            tables.names[SPEC_COUNT + kept].name = KEPT_PREFIXES[kept].prefix;
        }
        if (spec->letter)
            *end++ = spec->letter;
        if (spec->letter && spec->value)
            *end++ = ':';
    }
    return tables;
}

/* Whether an option's name starts with the one that was typed, but for case and '_' for '-'. */
static bool resembles(const char *name, const char *typed)
{
    size_t length = strcspn(typed, "=");
    for (size_t i = 0; i < length; i++) {
        if (name[i] != (typed[i] == '_' ? '-' : tolower((unsigned char)typed[i])))
            return false;
    }
    return length > 0;
}

static int refuse_unknown(enum mode mode, const char *word, struct failure *why)
{
    struct buffer names = {0};
    for (size_t i = 0; i < SPEC_COUNT; i++) {
        if (spec_applies(&SPECS[i], mode) && resembles(SPECS[i].name, word + strspn(word, "-")))
            buffer_printf(&names, "%s--%s", names.count ? " or " : "", SPECS[i].name);
    }
    int result = fail(why, EINVAL, "unknown option '%.200s'", word);
    if (names.count)
        remedy(why, result, "Write %.*s.", (int)names.count, names.items);
    else
        remedy(why, result, "%s", MODES[mode].see_help);
    VEC_FREE(&names);
    return result;
}

/* The word was probably meant as the process or the core file to read. */
static int suggest_subject(const struct options *options, const char *word, int result,
                           struct failure *why)
{
    if (options->core)
        return remedy(why, result, "Give the core's program with --exe %.200s.", word);
    if (options->pid || options->process_name)
        return remedy(why, result,
                      "Give one process at a time, and quote a value that has a space.");
    bool is_file = number_parse(word, INT_MAX) < 0 && (strstr(word, "core") || strchr(word, '/'));
    return remedy(why, result, "Write cmemprof-attach %s %s %.200s.", MODES[options->mode].word,
                  is_file ? "--core" : "-p", word);
}

static bool has_typographic_dash(const char *word)
{
    static const char EN_DASH[] = "\u2013", EM_DASH[] = "\u2014";
    return strstr(word, EN_DASH) == word || strstr(word, EM_DASH) == word;
}

static int refuse_argument(const struct options *options, const char *word, struct failure *why)
{
    int result = fail(why, EINVAL, "unexpected argument '%.200s'", word);
    if (has_typographic_dash(word))
        return remedy(why, result, "It starts with a typographic dash: type - or -- in its place.");
    if (options->mode != MODE_PROFILE)
        return suggest_subject(options, word, result, why);
    if (mode_of_word(word) != MODE_PROFILE)
        return remedy(why, result, "Put it first: cmemprof-attach %s %s.", word,
                      MODES[mode_of_word(word)].subject);
    if (strstr(word, ".pb.gz") && !options->pid && !options->process_name)
        return remedy(why, result, "To read a saved profile, write cmemprof-attach report %.200s.",
                      word);
    if (options->pid && number_parse(word, INT_MAX) > 0)
        return remedy(why, result, ONE_PROCESS);
    return remedy(why, result,
                  "Name the process with -p PID, put a command after --, and quote a value that "
                  "has a space.");
}

static int refuse_option(enum mode mode, int code, const char *word, struct failure *why)
{
    const struct option_spec *spec = spec_of(optopt);
    if (spec && code == GETOPT_MISSING_VALUE)
        fail(why, EINVAL, "--%s needs a value: %s", spec->name, spec->value);
    else if (spec)
        fail(why, EINVAL, "--%s takes no value", spec->name);
    else if (optopt)
        fail(why, EINVAL, "unknown option '-%c'", optopt);
    else
        return refuse_unknown(mode, word, why);
    return remedy(why, -EINVAL, "%s", MODES[mode].see_help);
}

static int refuse_misplaced(enum mode mode, const struct option_spec *spec, struct failure *why)
{
    int result =
        mode == MODE_PROFILE
            ? fail(why, EINVAL, "--%s has no meaning without inspect or stacks", spec->name)
            : fail(why, EINVAL, "--%s has no meaning for %s", spec->name, MODES[mode].word);
    return remedy(why, result, "%s",
                  spec->instead[mode] ? spec->instead[mode] : MODES[mode].instead);
}

/* Whether the word is a long option with one dash, as Go's tools take them: -output=FILE. */
static bool is_long_with_one_dash(const char *word)
{
    for (size_t i = 0; word && word[0] == '-' && i < SPEC_COUNT; i++) {
        size_t length = strlen(SPECS[i].name);
        if (strcspn(word + 1, "=") == length && strncmp(word + 1, SPECS[i].name, length) == 0)
            return true;
    }
    return false;
}

static int set_value(const struct option_spec *spec, const char *value, struct options *options,
                     struct failure *why)
{
    char *trimmed = spec->is_verbatim ? NULL : typed_trim(value);
    int result = spec->set(options, trimmed ? trimmed : value, why);
    free(trimmed);
    return result;
}

static int read_words(int argc, char **argv, struct options *options, struct failure *why)
{
    struct getopt_tables tables = make_getopt_tables();
    optind = 0; /* makes getopt_long() start afresh */
    while (options->action == ACTION_RUN) {
        int at = optind ? optind : 1;
        int long_index = -1;
        int code = (is_long_with_one_dash(argv[at]) ? getopt_long_only : getopt_long)(
            argc, argv, tables.letters, tables.names, &long_index);
        if (code == -1) {
            if (at < argc) /* it stopped at "--" */
                options->command = argv + optind;
            break;
        }
        const struct option_spec *spec = spec_of(code);
        if (code == GETOPT_NON_OPTION && options->mode == MODE_REPORT &&
            !has_typographic_dash(argv[at])) {
            VEC_PUSH(&options->saved_files, home_expand(argv[at]));
            continue;
        }
        if (code == GETOPT_NON_OPTION)
            return refuse_argument(options, argv[at], why);
        if (!spec)
            return refuse_option(options->mode, code, argv[at], why);
        if (!spec_applies(spec, options->mode))
            return refuse_misplaced(options->mode, spec, why);
        if (spec->turn_on) {
            spec->turn_on(options);
            continue;
        }
        /* getopt_long() leaves the '=' of -o=FILE in the value. */
        bool has_equals = long_index < 0 && optind == at + 1 && optarg[0] == '=';
        if (set_value(spec, optarg + has_equals, options, why) < 0)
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
    options->mode = argc > 1 ? mode_of_word(argv[1]) : MODE_PROFILE;
    int skipped = options->mode != MODE_PROFILE;
    int result = read_words(argc - skipped, argv + skipped, options, why);
    if (result < 0 || options->action != ACTION_RUN)
        return result;
    return options_validate(options, why);
}

void options_release(struct options *options)
{
    VEC_EACH (output, &options->outputs)
        destination_destroy(*output);
    VEC_FREE(&options->outputs);
    VEC_EACH (directory, &options->debug_search.directories)
        free((char *)*directory);
    VEC_FREE(&options->debug_search.directories);
    VEC_FREE(&options->budgets.all);
    suppressions_destroy(options->suppressions);
    VEC_EACH (file, &options->saved_files)
        free(*file);
    VEC_FREE(&options->saved_files);
    free(options->baseline_path);
    reference_destroy(options->baseline);
    free(options->type_name);
    free(options->core);
    free(options->executable);
    custom_release(&options->custom);
    wrappers_release(&options->wrappers);
}
